use super::*;
use Direction::{ToClient, ToServer};
use loona_hpack::Encoder;
use proptest::prelude::*;

type Script = Vec<(Direction, Vec<u8>)>;

struct Heard {
    names: Vec<String>,
    bytes: Vec<u8>,
    leases: Vec<i64>,
}

/// Plays the script in reads of `step` bytes.
fn hear(script: &Script, step: usize) -> Heard {
    let leases = Granted::default();
    let view = ["127.0.0.1:40001", "127.0.0.1:9002"].map(|link| link.parse().unwrap());
    let mut dialect = ClientDialect::new(leases.clone(), &view);
    let (mut names, mut bytes, mut pending) = (vec![], vec![], <[BytesMut; 2]>::default());
    for (direction, sent) in script {
        let pending = &mut pending[*direction as usize];
        for read in sent.chunks(step) {
            pending.extend_from_slice(read);
            while !pending.is_empty()
                && let Some(message) = dialect.take(*direction, pending)
            {
                bytes.extend(message.bytes);
                names.extend(message.label.map(|label| {
                    let mark = |is, mark| if is { mark } else { "" };
                    [
                        mark(label.reply, "<"),
                        mark(label.heartbeat, "~"),
                        &label.name,
                    ]
                    .concat()
                }));
            }
        }
    }
    let leases = leases.take().into_iter().collect();
    Heard {
        names,
        bytes,
        leases,
    }
}

fn sent(script: &Script) -> Vec<u8> {
    script.iter().flat_map(|(_, bytes)| bytes.clone()).collect()
}

fn frame(kind: u8, flags: u8, stream: u32, payload: &[u8]) -> Vec<u8> {
    let length = (payload.len() as u32).to_be_bytes();
    [&length[1..], &[kind, flags], &stream.to_be_bytes(), payload].concat()
}

fn data(stream: u32, message: &[u8]) -> Vec<u8> {
    let length = (message.len() as u32).to_be_bytes();
    frame(0, 0, stream, &[&[0][..], &length, message].concat())
}

fn grpc_script() -> Script {
    let mut hpack = Encoder::new();
    let mut block = |method: &str| {
        hpack.encode([(
            &b":path"[..],
            format!("/etcdserverpb.Any/{method}").as_bytes(),
        )])
    };
    let mut open = |stream, method, request: &[u8]| {
        (
            ToServer,
            [frame(1, 4, stream, &block(method)), data(stream, request)].concat(),
        )
    };
    let trailers = |stream| frame(1, 5, stream, &[0x88]);
    let reply = |stream, reply: &[u8]| (ToClient, [data(stream, reply), trailers(stream)].concat());
    let mut script = vec![
        (ToServer, [HTTP2_PREFACE, &frame(4, 0, 0, &[])].concat()),
        open(1, "LeaseGrant", &[8, 1]),
        // Its path is now an index into the table.
        open(3, "LeaseGrant", &[8, 1]),
        reply(3, &[16, 7]),
        reply(1, &[16, 9]),
        open(5, "LeaseRevoke", &[8, 9]),
        reply(5, &[]),
        open(7, "LeaseRevoke", &[8, 7]),
        (ToClient, trailers(7)),
        open(9, "LeaseKeepAlive", &[8, 7]),
        (ToClient, data(9, &[16, 7])),
        open(11, "Watch", &[10, 0]),
        (ToClient, data(11, &[24, 1])),
        (ToClient, data(11, &[10, 0])),
        (ToClient, data(11, &[90, 0, 90, 0])),
        (ToServer, data(11, &[18, 0])),
        (ToClient, data(11, &[32, 1])),
    ];
    // Headers with padding and a priority in two frames, and a message in two.
    let txn = block("Txn");
    let first = [&[2, 0, 0, 0, 0, 0], &txn[..3], &[0, 0]].concat();
    let frames = [
        frame(1, 0x28, 13, &first),
        frame(9, 4, 13, &txn[3..]),
        frame(0, 8, 13, &[1, 0, 0, 0, 0]),
        frame(0, 1, 13, &[0, 2, 1, 1]),
    ];
    script.push((ToServer, frames.concat()));
    script
}

fn post(path: &str, body: &str) -> (Direction, Vec<u8>) {
    let head = format!("POST {path} HTTP/1.1\r\ncontent-length: {}", body.len());
    (ToServer, format!("{head}\r\n\r\n{body}").into())
}

fn chunks(chunks: &[&str]) -> (Direction, Vec<u8>) {
    let chunk = |chunk: &&str| format!("{:x}\r\n{chunk}\r\n", chunk.len());
    let body: String = chunks.iter().map(chunk).collect();
    let head = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked";
    (
        ToClient,
        format!("{head}\r\n\r\n{body}0\r\nGrpc-Trailer: x\r\n\r\n").into(),
    )
}

fn http_script() -> Script {
    vec![
        post("/v3/lease/grant", r#"{"TTL":1}"#),
        (ToClient, b"HTTP/1.1 100 Continue\r\n\r\n".into()),
        chunks(&[r#"{"header":{}"#, r#","ID":"7"}"#]),
        post("/v3beta/lease/grant", r#"{"TTL":1}"#),
        chunks(&[r#"{"ID":"9"}"#]),
        post("/v3/kv/lease/revoke", r#"{"ID":9}"#),
        chunks(&["{}"]),
        post("/v3/lease/revoke", r#"{"ID":"7"}"#),
        chunks(&[r#"{"code":14,"message":"no leader"}"#]),
        post("/v3/lease/keepalive", r#"{"ID":"7"}"#),
        chunks(&["{\"result\":{}}\n"]),
        post("/v3/watch", r#"{"create_request":{}}"#),
        chunks(&[
            "{\"result\":{\"created\":true}}\n",
            "{\"result\":{}}\n",
            r#"{"result":{"events":[{}]}}"#,
            "\n",
        ]),
        (ToServer, b"GET /nowhere HTTP/1.1\r\n\r\n".into()),
        (
            ToClient,
            b"HTTP/1.1 404 Not Found\r\nContent-Length: 2\r\n\r\nno".into(),
        ),
    ]
}

#[test]
fn grpc_has_the_same_names_however_it_is_read() {
    let script = grpc_script();
    for step in 1..100 {
        let heard = hear(&script, step);
        assert_eq!(
            heard.names.join(" "),
            "LeaseGrant LeaseGrant <LeaseGrant <LeaseGrant LeaseRevoke <LeaseRevoke LeaseRevoke <LeaseRevoke \
             ~LeaseKeepAlive <~LeaseKeepAlive Watch <Watch watch event WatchCancel <WatchCancel Txn"
        );
        assert_eq!((heard.bytes, heard.leases), (sent(&script), vec![7]));
    }
}

#[test]
fn the_gateway_has_the_same_names_however_it_is_read() {
    let script = http_script();
    for step in 1..100 {
        let heard = hear(&script, step);
        assert_eq!(
            heard.names.join(" "),
            "LeaseGrant <LeaseGrant LeaseGrant <LeaseGrant LeaseRevoke <LeaseRevoke LeaseRevoke <LeaseRevoke \
             ~LeaseKeepAlive <~LeaseKeepAlive Watch <Watch watch event request <request"
        );
        assert_eq!((heard.bytes, heard.leases), (sent(&script), vec![7]));
    }
}

#[test]
fn only_the_member_list_is_rewritten() {
    let members = format!(r#"{{"urls":["{}","{}"]}}"#, alias(0), alias(1));
    let script = |path| vec![post(path, "{}"), chunks(&[&members])];
    let list = String::from_utf8(hear(&script("/v3/cluster/member/list"), 7).bytes).unwrap();
    assert!(list.contains(r#"["127.0.0.1:40001","127.0.0.1:09002"]"#));
    let range = script("/v3/kv/range");
    assert_eq!(hear(&range, 7).bytes, sent(&range));
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        cases: 2000,
        ..ProptestConfig::default()
    })]

    #[test]
    fn damaged_bytes_go_on_unchanged(
        is_grpc: bool,
        damage in prop::collection::vec(any::<(usize, usize, u8)>(), 1..6),
        step in 1..200usize,
    ) {
        let mut script = if is_grpc { grpc_script() } else { http_script() };
        for (line, at, byte) in damage {
            let line = line % script.len();
            let at = at % script[line].1.len();
            script[line].1[at] = byte;
        }
        let mut dialect = ClientDialect::new(Granted::default(), &[]);
        let [mut pending, mut came, mut went] = <[[BytesMut; 2]; 3]>::default();
        for (direction, bytes) in &script {
            let way = *direction as usize;
            for read in bytes.chunks(step) {
                came[way].extend_from_slice(read);
                pending[way].extend_from_slice(read);
                while !pending[way].is_empty() && let Some(message) = dialect.take(*direction, &mut pending[way]) {
                    prop_assert!(!message.bytes.is_empty());
                    went[way].extend(message.bytes);
                }
                prop_assert_eq!([&went[way][..], &pending[way]].concat(), &came[way][..]);
            }
        }
    }
}
