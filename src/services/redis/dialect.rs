//! Names each Redis request by its command, and pairs replies with requests.

use super::owners::Badge;
use super::resp::{Frame, Reader, Unreadable};
use bytes::{Bytes, BytesMut};
use picklock_nemesis::link::{Dialect, Direction, Label, Message};
use std::collections::VecDeque;

/// Commands whose first argument is part of their name.
const FAMILIES: [&str; 5] = ["CLIENT", "CONFIG", "FUNCTION", "SCRIPT", "SENTINEL"];
const LONGEST_NAME: usize = 32;

/// Gives the bytes to send on for a message that has this name.
pub type Rewrite = Box<dyn Fn(Direction, &str, &Frame) -> Bytes + Send>;

#[derive(Default)]
pub struct RedisDialect {
    badge: Option<Badge>,
    rewrite: Option<Rewrite>,
    /// By direction, as is `unreadable`.
    readers: [Reader; 2],
    unreadable: [bool; 2],
    unanswered: VecDeque<Asked>,
    in_transaction: bool,
    /// Under RESP 2 a published message looks like a reply, but comes only in this state.
    subscribed: bool,
    /// Requests and replies may not be one to one, so the tap must add none of its own.
    irregular: bool,
    muted: Muted,
}

enum Asked {
    /// By the tap. The client must not see the reply.
    Badge,
    /// A subscription has a reply for each channel.
    Command { label: Label, replies: usize },
}

/// What `CLIENT REPLY` has asked for.
#[derive(Clone, Copy, Default, PartialEq)]
enum Muted {
    #[default]
    No,
    Once,
    Always,
}

impl RedisDialect {
    pub fn wearing(self, badge: Option<Badge>) -> Self {
        Self { badge, ..self }
    }

    pub fn rewriting(rewrite: Rewrite) -> Self {
        Self {
            rewrite: Some(rewrite),
            ..Self::default()
        }
    }

    fn request(&mut self, frame: Frame) -> Message {
        // The server does not answer an empty line.
        if frame.words().len() == 0 {
            return Message::unnamed(frame.bytes);
        }
        let name = command_name(&frame);
        let mut bytes = self.bytes(Direction::ToServer, &name, &frame);
        if !self.in_transaction
            && !self.irregular
            && let Some(badge) = self.badge.as_mut().and_then(Badge::show)
        {
            self.unanswered.push_back(Asked::Badge);
            bytes = [&badge[..], &bytes].concat().into();
        }
        let replies = self.replies_to(&name, &frame);
        let label = match name.as_str() {
            "PING" => Label::heartbeat(name),
            _ => Label::new(name),
        };
        if replies > 0 {
            let label = label.clone().into_reply();
            self.unanswered.push_back(Asked::Command { label, replies });
        }
        Message::new(bytes, label)
    }

    /// Follows what the request does to the connection, and says how many replies it will get.
    fn replies_to(&mut self, name: &str, frame: &Frame) -> usize {
        let was_muted = self.muted != Muted::No;
        if self.muted == Muted::Once {
            self.muted = Muted::No;
        }
        match name {
            "MULTI" => self.in_transaction = true,
            "EXEC" | "DISCARD" | "RESET" => self.in_transaction = false,
            "MONITOR" => self.irregular = true,
            "CLIENT REPLY" => {
                self.irregular = true;
                self.muted = match frame.word(2).to_ascii_uppercase().as_slice() {
                    b"OFF" => Muted::Always,
                    b"SKIP" if self.muted == Muted::No => Muted::Once,
                    b"ON" => Muted::No,
                    _ => self.muted,
                };
                return usize::from(self.muted == Muted::No);
            }
            _ if name.ends_with("SUBSCRIBE") => {
                self.irregular = true;
                return (frame.words().len() - 1).max(1);
            }
            _ => {}
        }
        usize::from(!was_muted)
    }

    fn response(&mut self, frame: Frame) -> Message {
        let topic = frame.word(0);
        let is_push = frame.kind() == b'>' || (self.subscribed && frame.kind() == b'*');
        let confirms = matches!(self.unanswered.front(), Some(Asked::Command { label, .. })
            if topic.ends_with(b"subscribe") && topic.eq_ignore_ascii_case(label.name.as_bytes()));
        if frame.kind() == b'*' && (confirms || is_push) && topic.ends_with(b"subscribe") {
            self.subscribed = frame.word(2) != b"0";
        }
        let label = match self.unanswered.front_mut() {
            Some(Asked::Command { label, replies }) if confirms && *replies > 1 => {
                *replies -= 1;
                Some(label.clone())
            }
            _ if is_push && !confirms && topic != b"pong" => match topic {
                b"message" | b"pmessage" | b"smessage" => Some(Label::new("message")),
                b"invalidate" => Some(Label::new("invalidation")),
                _ => None,
            },
            _ => match self.unanswered.pop_front() {
                Some(Asked::Badge) => return Message::unnamed(Bytes::new()),
                Some(Asked::Command { label, .. }) => Some(label),
                None => None,
            },
        };
        let name = label.as_ref().map_or("", |label| &label.name);
        self.subscribed &= name != "RESET";
        Message {
            bytes: self.bytes(Direction::ToClient, name, &frame),
            label,
        }
    }

    fn bytes(&self, direction: Direction, name: &str, frame: &Frame) -> Bytes {
        match &self.rewrite {
            Some(rewrite) => rewrite(direction, name, frame),
            None => frame.bytes.clone(),
        }
    }
}

impl Dialect for RedisDialect {
    fn take(&mut self, direction: Direction, pending: &mut BytesMut) -> Option<Message> {
        let way = direction as usize;
        let read = match direction {
            _ if self.unreadable[way] => Err(Unreadable),
            Direction::ToServer => self.readers[way].request(pending),
            Direction::ToClient => self.readers[way].value(pending),
        };
        Some(match (read.transpose()?, direction) {
            (Ok(frame), Direction::ToServer) => self.request(frame),
            (Ok(frame), Direction::ToClient) => self.response(frame),
            (Err(Unreadable), _) => {
                (self.unreadable[way], self.irregular) = (true, true);
                Message::unnamed(pending.split())
            }
        })
    }
}

fn command_name(frame: &Frame) -> String {
    let name = |index| {
        let word = frame.word(index);
        let is_name = (1..=LONGEST_NAME).contains(&word.len())
            && word
                .iter()
                .all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(byte));
        is_name.then(|| String::from_utf8_lossy(word).to_ascii_uppercase())
    };
    match name(0) {
        Some(family) if FAMILIES.contains(&family.as_str()) => match name(1) {
            Some(member) => format!("{family} {member}"),
            None => family,
        },
        Some(name) => name,
        None => "request".into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    /// The names of the messages, when the bytes come `piece` at a time. None may be altered.
    fn names(dialect: &mut RedisDialect, way: Direction, text: &str, piece: usize) -> String {
        let (mut pending, mut passed, mut names) = (BytesMut::new(), Vec::new(), Vec::new());
        for piece in text.as_bytes().chunks(piece) {
            pending.extend(piece);
            while !pending.is_empty() {
                let Some(message) = dialect.take(way, &mut pending) else {
                    break;
                };
                passed.extend(message.bytes);
                names.extend(message.label.map(|label| label.name));
            }
        }
        assert_eq!(passed, text.as_bytes());
        names.join(",")
    }

    /// Requests and their names, then replies and theirs.
    const TALKS: [[&str; 4]; 5] = [
        [
            "setnx a 1\r\n\r\n*2\r\n$3\r\nget\r\n$4\r\na\r\nb\r\nscript load x\n",
            "SETNX,GET,SCRIPT LOAD",
            ":1\r\n$-1\r\n-ERR\r\n",
            "SETNX,GET,SCRIPT LOAD",
        ],
        [
            "MULTI\nDEL a\nEXEC\nBLPOP a 0\nLRANGE a 0 1\n",
            "MULTI,DEL,EXEC,BLPOP,LRANGE",
            "+OK\r\n+QUEUED\r\n*2\r\n*0\r\n:1\r\n*-1\r\n*1\r\n+message\r\n",
            "MULTI,DEL,EXEC,BLPOP,LRANGE",
        ],
        [
            "SUBSCRIBE a b\nPING\nUNSUBSCRIBE\nKEYS *\n",
            "SUBSCRIBE,PING,UNSUBSCRIBE,KEYS",
            "*3\r\n+subscribe\r\n+a\r\n:1\r\n*3\r\n+subscribe\r\n+b\r\n:2\r\n\
             *3\r\n+message\r\n+a\r\n+x\r\n*2\r\n+pong\r\n+\r\n\
             *3\r\n+unsubscribe\r\n+a\r\n:1\r\n*3\r\n+unsubscribe\r\n+b\r\n:0\r\n*0\r\n",
            "SUBSCRIBE,SUBSCRIBE,message,PING,UNSUBSCRIBE,KEYS",
        ],
        [
            "HELLO 3\nGET a\n",
            "HELLO,GET",
            "%1\r\n+a\r\n~1\r\n#t\r\n>3\r\n+message\r\n+a\r\n+x\r\n|1\r\n+a\r\n,1.5\r\n_\r\n",
            "HELLO,message,GET",
        ],
        [
            "CLIENT REPLY SKIP\nDEL a\nGET a\n",
            "CLIENT REPLY,DEL,GET",
            "$0\r\n\r\nnonsense\r\n",
            "GET",
        ],
    ];

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: prop::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn names_do_not_depend_on_how_bytes_arrive(piece in 1..200usize) {
            for [requests, asked, replies, answered] in TALKS {
                let dialect = &mut RedisDialect::default();
                assert_eq!(names(dialect, Direction::ToServer, requests, piece), asked);
                assert_eq!(names(dialect, Direction::ToClient, replies, piece), answered);
            }
        }

        #[test]
        fn no_byte_is_lost_or_changed(noise in "([-*$%|>+:]?[-0-3a]{0,2}(\r\n)?){1,20}") {
            for way in [Direction::ToServer, Direction::ToClient] {
                let (mut dialect, mut passed) = (RedisDialect::default(), Vec::new());
                let mut pending = BytesMut::from(noise.as_str());
                while !pending.is_empty() {
                    let Some(message) = dialect.take(way, &mut pending) else { break };
                    passed.extend(message.bytes);
                }
                passed.extend(pending);
                assert_eq!(passed, noise.as_bytes());
            }
        }
    }
}
