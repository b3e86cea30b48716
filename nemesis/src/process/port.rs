use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use tokio::net::TcpSocket;

/// A loopback port kept for a server, also while that server is dead.
///
/// The kernel gives a bound port to nobody who asks for a free one, yet lets a server that sets
/// `SO_REUSEADDR` listen on it. So runs that share a machine never race for a port.
pub struct Port {
    address: SocketAddr,
    _claim: TcpSocket,
}

impl Port {
    pub fn reserve() -> io::Result<Self> {
        let claim = TcpSocket::new_v4()?;
        claim.bind((Ipv4Addr::LOCALHOST, 0).into())?;
        claim.set_reuseaddr(true)?;
        Ok(Self {
            address: claim.local_addr()?,
            _claim: claim,
        })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn number(&self) -> u16 {
        self.address.port()
    }
}
