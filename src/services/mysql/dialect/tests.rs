use super::*;
use crate::services::sql::{Connections, Framed, names};
use picklock_nemesis::link::Dialect;
use picklock_nemesis::link::Direction::{self, ToClient, ToServer};

const DONE: &[u8] = &[OK, 1, 0, 2, 0, 0, 0];
const EOF: &[u8] = &[0xfe, 0, 0, 2, 0];
const COLUMN: &[u8] = b"\x03def";

fn packets(bodies: &[&[u8]]) -> Vec<u8> {
    let packet = |body: &&[u8]| [&(body.len() as u32).to_le_bytes(), *body].concat();
    bodies.iter().flat_map(packet).collect()
}

/// From connection 7 of a server that can do everything.
fn greeting() -> Vec<u8> {
    packets(&[&[b"\x0a9.0\0\x07\0\0\0".as_slice(), &[0xff; 40]].concat()])
}

/// The names after the login, which are the same however the bytes arrive.
fn after_login(capabilities: u32, turns: &[(Direction, &[&[u8]])]) -> Vec<String> {
    let mut all = vec![
        (ToClient, greeting()),
        (ToServer, packets(&[&capabilities.to_le_bytes()])),
        (ToClient, packets(&[b"\xfeanother_plugin\0"])),
        (ToServer, vec![0, 0, 0, 3]),
        (ToClient, packets(&[DONE])),
    ];
    all.extend(turns.iter().map(|(way, bodies)| (*way, packets(bodies))));
    let play = |piece| names(Packets::new(Connections::default().open(0)), &all, piece);
    let mut whole = play(usize::MAX);
    (1..20).for_each(|piece| assert_eq!(play(piece), whole));
    let rest = whole.split_off(5);
    assert_eq!(whole, ["-", "connect", "-", "-", "re connect"]);
    rest
}

#[test]
fn the_greeting_tells_the_id_and_offers_nothing_that_hides_messages() {
    let connections = Connections::default();
    let mut dialect = Framed::new(Packets::new(connections.open(3)));
    let sent = dialect.take(ToClient, &mut greeting()[..].into()).unwrap();
    assert_eq!(connections.ids(3), [7]);
    let capabilities = [22, 23, 27, 28, 36].map(|place| sent.bytes[place]);
    assert_eq!(capabilities, [0xdf, 0xf7, 0xff, 0xf9, 0xee]);
}

#[test]
fn several_results_are_one_reply_with_or_without_eof_packets() {
    let query: (_, &[&[u8]]) = (ToServer, &[b"\x03CALL p()"]);
    let old: &[&[u8]] = &[&[1], COLUMN, EOF, b"\0", &[0xfe, 0, 0, 10, 0], DONE];
    let new: &[&[u8]] = &[&[1], COLUMN, b"\0", &[0xfe, 0, 0, 10, 0, 0, 0], DONE];
    let failed: &[&[u8]] = &[&[1], COLUMN, b"\x011", b"\xffdeadlock"];
    for (capabilities, reply) in [(0, old), (DEPRECATE_EOF, new), (DEPRECATE_EOF, failed)] {
        let names = after_login(capabilities, &[query, (ToClient, reply)]);
        assert_eq!(names, ["CALL", "re CALL"]);
    }
}

#[test]
fn a_prepared_statement_is_named_by_its_verb() {
    let prepared: &[u8] = &[OK, 5, 0, 0, 0, 1, 0, 1, 0, 0, 0, 0];
    let cursor: &[u8] = &[0xfe, 0, 0, 0x42, 0];
    let names = after_login(
        0,
        &[
            (ToServer, &[b"\x16select ?", b"\x17\xff\xff\xff\xff"]),
            (
                ToClient,
                &[prepared, COLUMN, EOF, COLUMN, EOF, &[1], COLUMN, cursor],
            ),
            (
                ToServer,
                &[
                    b"\x1c\x05\0\0\0",
                    b"\x17\x05\0\0\0",
                    b"\x19\x05\0\0\0",
                    b"\x0e",
                ],
            ),
            (
                ToClient,
                &[b"\0\0", EOF, DONE, DONE, b"\xffidle for too long"],
            ),
        ],
    );
    assert_eq!(
        names.join(", "),
        "-, SELECT, -, re SELECT, FETCH, SELECT, -, ping, re FETCH, re SELECT, re ping, -"
    );
}

#[test]
fn query_attributes_are_not_taken_for_the_verb() {
    let bare: &[u8] = b"\x03\0\x01COMMIT";
    let traced: &[u8] = b"\x03\x01\x01\0\x01\xfe\0\x05trace\x03abcCOMMIT";
    let names = after_login(QUERY_ATTRIBUTES, &[(ToServer, &[bare, traced])]);
    assert_eq!(names, ["COMMIT", "query"]);
}

#[test]
fn a_refusal_in_place_of_the_greeting_passes() {
    let turns = [(ToClient, packets(&[b"\xff\x10\x04Too many connections"]))];
    let dialect = Packets::new(Connections::default().open(0));
    assert_eq!(names(dialect, &turns, 1), ["-"]);
}

#[test]
fn noise_is_passed_on_whole() {
    let start = [(ToClient, greeting()), (ToServer, packets(&[&[0; 4]]))];
    sql::survives_noise(
        || Packets::new(Connections::default().open(0)),
        &start,
        &[OK, 1, 2, 3, 0x16, 0x17, 0x19, 0x1c, 0xfc, 0xfe, ERROR],
        |body| packets(&[body]),
    );
}
