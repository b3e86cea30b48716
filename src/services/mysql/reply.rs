//! Where a MySQL reply ends. Nothing marks the place, so each kind of reply is read through.

use bytes::Buf;

pub const OK: u8 = 0x00;
pub const ERROR: u8 = 0xff;
const EOF: u8 = 0xfe;
const MORE_RESULTS: u16 = 0x08;
const CURSOR_EXISTS: u16 = 0x40;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    OnePacket,
    /// One packet, after any number of challenges.
    Login,
    Results,
    Prepared,
    Rows,
}

/// Reads packets, each a 24-bit length, a sequence number and a body. `None` is a lack of bytes.
pub struct Reader<'a> {
    pub rest: &'a [u8],
    /// Whether lists end in EOF packets, as they did before MySQL 5.7.
    pub uses_eof: bool,
}

impl<'a> Reader<'a> {
    pub fn packet(&mut self) -> Option<&'a [u8]> {
        let length = self.rest.try_get_u32_le().ok()? & 0xff_ffff;
        self.rest.split_off(..length as usize)
    }

    pub fn reply(&mut self, shape: Shape) -> Option<()> {
        match shape {
            Shape::OnePacket | Shape::Login => drop(self.packet()?),
            Shape::Results => while self.result()? & MORE_RESULTS != 0 {},
            Shape::Rows => drop(self.rows()?),
            Shape::Prepared => {
                if let &[OK, _, _, _, _, a, b, c, d, ..] = self.packet()? {
                    self.definitions(u16::from_le_bytes([c, d]).into())?;
                    self.definitions(u16::from_le_bytes([a, b]).into())?;
                }
            }
        }
        Some(())
    }

    /// This and the next two give the server's status at the end.
    fn result(&mut self) -> Option<u16> {
        let mut first = self.packet()?;
        match first.first() {
            Some(&OK) => Some(status_of_ok(first).unwrap_or(0)),
            Some(&ERROR) | None => Some(0),
            Some(_) => match self.definitions(integer(&mut first).unwrap_or(0))? {
                status if status & CURSOR_EXISTS != 0 => Some(status),
                _ => self.rows(),
            },
        }
    }

    fn definitions(&mut self, count: u64) -> Option<u16> {
        for _ in 0..count {
            self.packet()?;
        }
        if self.uses_eof && count > 0 {
            return self.rows();
        }
        Some(0)
    }

    fn rows(&mut self) -> Option<u16> {
        loop {
            match self.packet()? {
                [ERROR, ..] => return Some(0),
                &[EOF, _, _, low, high] => return Some(u16::from_le_bytes([low, high])),
                end @ [EOF, ..] => return Some(status_of_ok(end).unwrap_or(0)),
                _ => {}
            }
        }
    }
}

fn status_of_ok(packet: &[u8]) -> Option<u16> {
    let mut fields = &packet[1..];
    let (_affected_rows, _insert_id) = (integer(&mut fields)?, integer(&mut fields)?);
    fields.try_get_u16_le().ok()
}

fn integer(bytes: &mut &[u8]) -> Option<u64> {
    let width = match bytes.try_get_u8().ok()? {
        0xfc => 2,
        0xfd => 3,
        0xfe => 8,
        small => return Some(small.into()),
    };
    bytes.try_get_uint_le(width).ok()
}
