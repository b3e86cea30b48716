//! Plays conversations to a dialect.

use super::{Framed, Framing};
use bytes::BytesMut;
use picklock_nemesis::link::{Dialect, Direction, Message};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

type Turn = (Direction, Vec<u8>);

fn drain(dialect: &mut impl Dialect, direction: Direction, pending: &mut BytesMut) -> Vec<Message> {
    std::iter::from_fn(|| (!pending.is_empty()).then(|| dialect.take(direction, pending))?)
        .collect()
}

/// Feeds each turn in pieces of `piece` bytes, and gives the names of the messages. No byte may be
/// left waiting at the end of a turn.
pub fn names(framing: impl Framing, turns: &[Turn], piece: usize) -> Vec<String> {
    let mut dialect = Framed::new(framing);
    let mut names = Vec::new();
    for (direction, bytes) in turns {
        let mut pending = BytesMut::new();
        for piece in bytes.chunks(piece) {
            pending.extend_from_slice(piece);
            let messages = drain(&mut dialect, *direction, &mut pending);
            names.extend(messages.into_iter().map(|message| match message.label {
                Some(label) if label.reply => format!("re {}", label.name),
                Some(label) => label.name,
                None => "-".into(),
            }));
        }
        assert!(pending.is_empty(), "bytes are held after {names:?}");
    }
    names
}

/// After `start`, random packets made from `alphabet` must come out in order and unchanged.
pub fn survives_noise<F: Framing>(
    framing: fn() -> F,
    start: &[Turn],
    alphabet: &[u8],
    packet: fn(&[u8]) -> Vec<u8>,
) {
    for seed in 0..500 {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let mut dialect = Framed::new(framing());
        for (direction, bytes) in start {
            drain(&mut dialect, *direction, &mut bytes[..].into());
        }
        let mut pending = [BytesMut::new(), BytesMut::new()];
        for _ in 0..30 {
            let direction = *[Direction::ToServer, Direction::ToClient]
                .choose(&mut rng)
                .unwrap();
            let body: Vec<u8> = (0..rng.random_range(0..10))
                .map(|_| *alphabet.choose(&mut rng).unwrap())
                .collect();
            let pending = &mut pending[direction as usize];
            pending.extend(packet(&body));
            let came = pending.to_vec();
            let sent = drain(&mut dialect, direction, pending)
                .into_iter()
                .flat_map(|message| message.bytes);
            assert_eq!(
                sent.chain(pending.to_vec()).collect::<Vec<_>>(),
                came,
                "seed {seed}"
            );
        }
    }
}
