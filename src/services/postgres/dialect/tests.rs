use super::*;
use crate::services::sql::{Connections, names};
use picklock_nemesis::link::Direction::{self, ToClient, ToServer};

fn sized(body: &[u8]) -> Vec<u8> {
    [&(body.len() as u32 + 4).to_be_bytes(), body].concat()
}

/// The first byte is the tag.
fn tagged(packet: &[u8]) -> Vec<u8> {
    [&packet[..1], &sized(&packet[1..])].concat()
}

/// `text` has a `|` between packets.
fn turn(direction: Direction, text: &str) -> (Direction, Vec<u8>) {
    let packets = text.split('|').map(str::as_bytes);
    (direction, packets.flat_map(tagged).collect())
}

fn login() -> Vec<(Direction, Vec<u8>)> {
    vec![
        (ToServer, sized(&TLS.to_be_bytes())),
        (ToClient, b"N".into()),
        (ToServer, sized(b"\0\x03\0\0user\0picklock\0\0")),
        turn(ToClient, "R\0\0\0\0|Sa\0b\0|K\0\0\0\x07key!|ZI"),
    ]
}

/// The names after the login, which are the same however the bytes arrive.
fn after_login(turns: &[(Direction, &str)]) -> String {
    let mut all = login();
    all.extend(turns.iter().map(|&(way, text)| turn(way, text)));
    let play = |piece| names(Exchange::new(Connections::default().open(0)), &all, piece);
    let whole = play(usize::MAX);
    (1..20).for_each(|piece| assert_eq!(play(piece), whole));
    assert_eq!(whole[..4], ["-", "-", "connect", "re connect"]);
    whole[4..].join(", ")
}

#[test]
fn a_reply_runs_to_ready_and_a_notification_does_not_wait_for_it() {
    let names = after_login(&[
        (ToServer, "Qselect 1\0|QCOMMIT\0"),
        (ToClient, "Achannel"),
        (ToClient, "T|D|D|C|ZT|E|ZI|Eterminating"),
        (ToServer, "X"),
    ]);
    assert_eq!(
        names,
        "SELECT, COMMIT, notification, re SELECT, re COMMIT, -, -"
    );
}

#[test]
fn a_prepared_statement_is_named_when_it_runs() {
    let names = after_login(&[
        (ToServer, "Ps1\0select pg_advisory_lock($1)\0|DSs1\0|S"),
        (ToClient, "1|t|T|ZI"),
        (ToServer, "P\0BEGIN\0|B\0\0|E\0|B\0s1\0|E\0|S"),
        (ToClient, "1|2|C|2|D|C|ZT"),
    ]);
    assert_eq!(names, "-, -, pg_advisory_lock, re pg_advisory_lock");
}

#[test]
fn a_flush_is_answered_without_ready() {
    let names = after_login(&[
        (ToServer, "P\0DELETE\0|DS\0|H|H"),
        (ToClient, "1|t|n"),
        (ToServer, "B\0\0|E\0|H|B\0\0|E\0|H"),
        (ToClient, "2|E"),
        (ToServer, "S|QROLLBACK\0"),
        (ToClient, "ZE|C|ZI"),
    ]);
    assert_eq!(
        names,
        "-, -, -, DELETE, DELETE, re DELETE, -, ROLLBACK, -, re ROLLBACK"
    );
}

#[test]
fn a_copy_from_the_client_is_not_held_up() {
    let mut turns = login();
    turns.extend([
        turn(ToServer, "QCOPY t\0"),
        turn(ToClient, "G"),
        turn(ToServer, "drow"),
    ]);
    let dialect = Exchange::new(Connections::default().open(0));
    assert_eq!(names(dialect, &turns, usize::MAX)[4..], ["COPY", "-", "-"]);
}

#[test]
fn noise_is_passed_on_whole() {
    sql::survives_noise(
        || Exchange::new(Connections::default().open(0)),
        &login(),
        b"\0\0PBDECQSHZK12A",
        |packet| tagged(if packet.is_empty() { b"S" } else { packet }),
    );
}
