//! Everyone has a port of their own for each server, and servers tell each other and clients of
//! those that they know. Left alone, the hearer would dial someone else's link, or none.

use crate::services::redis::resp::Frame;
use bytes::Bytes;
use std::collections::HashMap;

/// What a port follows within a text: in `INFO`, in a name, in a hello message, in an event.
const LEADS: [&str; 5] = ["port=", "port:", "127.0.0.1:", "127.0.0.1,", "127.0.0.1 "];

pub struct Atlas {
    /// Each server's port for each server.
    pub views: Vec<Vec<u16>>,
    servers: HashMap<u16, usize>,
}

impl Atlas {
    pub fn new(views: Vec<Vec<u16>>) -> Self {
        let numbered = views.iter().flat_map(|view| view.iter().copied().zip(0..));
        Self {
            servers: numbered.collect(),
            views,
        }
    }

    /// The server behind any server's port for it.
    pub fn server(&self, port: &str) -> Option<usize> {
        self.servers.get(&port.parse().ok()?).copied()
    }

    /// The message as one who has `view` should hear it.
    pub fn translate(&self, frame: &Frame, view: &[u16]) -> Bytes {
        frame.rewritten(|before, word| {
            let is_port = before == b"127.0.0.1" || before.ends_with(b"port");
            let mut out = Vec::with_capacity(word.len());
            for run in word.chunk_by(|one, next| one.is_ascii_digit() == next.is_ascii_digit()) {
                let is_led = LEADS.iter().any(|lead| out.ends_with(lead.as_bytes()));
                let server = (is_led || (is_port && run == word))
                    .then(|| self.server(&String::from_utf8_lossy(run)));
                match server.flatten() {
                    Some(server) => out.extend(view[server].to_string().bytes()),
                    None => out.extend(run),
                }
            }
            out
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::services::redis::resp::Reader;

    #[test]
    fn ports_are_translated_and_other_numbers_are_not() {
        let atlas = Atlas::new(vec![vec![40000, 40001], vec![41000, 41001]]);
        for (said, heard) in [
            (
                "*2\r\n$9\r\n127.0.0.1\r\n$5\r\n41000\r\n",
                "*2\r\n$9\r\n127.0.0.1\r\n$3\r\n700\r\n",
            ),
            (
                "*3\r\n+127.0.0.1\r\n:40001\r\n:40001\r\n",
                "*3\r\n+127.0.0.1\r\n:701\r\n:40001\r\n",
            ),
            (
                "$23\r\nport=40001,offset=40001\r\n",
                "$21\r\nport=701,offset=40001\r\n",
            ),
            (
                "+127.0.0.1,41001,40000,127.0.0.1 40000 127.0.0.1:5\r\n",
                "+127.0.0.1,701,40000,127.0.0.1 700 127.0.0.1:5\r\n",
            ),
        ] {
            let frame = Reader::default().value(&mut said.into()).unwrap().unwrap();
            assert_eq!(atlas.translate(&frame, &[700, 701]), heard);
        }
    }
}
