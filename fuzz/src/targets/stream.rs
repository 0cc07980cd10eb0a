//! The model's reply, which the Gateway meters and the Runner's loop puts together.

#[path = "../../../crates/gateway/src/model/events.rs"]
mod metered;
#[allow(dead_code)]
#[path = "../../../crates/agent/src/inside/builtin/stream.rs"]
mod parsed;

use metered::Events;
use parsed::{Broken, Parser, Reply};

use crate::seeds::lines;

pub(crate) fn seeds() -> Vec<String> {
    let source = lines("crates/agent/src/inside/builtin", "stream.rs");
    let events = source.iter().filter_map(|line| line.strip_prefix("r#\"")?.strip_suffix("\"#,"));
    let stream: String = events.map(|event| format!("event: x\ndata: {event}\n\n")).collect();
    let error = "data: {\"type\":\"error\",\ndata: \"error\":{}}\n\n".into();
    vec![stream.replace('\n', "\r\n"), format!(": comment\n\n{stream}"), stream, error]
}

pub(crate) fn check(input: &[u8]) -> bool {
    let whole = (events(input, usize::MAX), reply(input, usize::MAX));
    for size in [1, 2 + input.len() % 61] {
        assert_eq!((events(input, size), reply(input, size)), whole, "in chunks of {size}");
    }

    let (found, parsed) = whole;
    let framed = |event: &Vec<u8>| {
        let lines = event.split(|&byte| byte == b'\n');
        let lines = lines.flat_map(|line| [b"data: ", line, b"\r\n"]);
        lines.chain([&b"\n"[..]]).collect::<Vec<_>>().concat()
    };
    assert_eq!(events(&found.iter().flat_map(framed).collect::<Vec<_>>(), usize::MAX), found);

    let Ok(Some(reply)) = parsed else { return false };
    assert!(!reply.stop_reason.is_empty());
    true
}

fn events(stream: &[u8], size: usize) -> Vec<Vec<u8>> {
    let mut events = Events::default();
    stream.chunks(size).for_each(|chunk| events.push(chunk));
    std::iter::from_fn(|| events.next()).collect()
}

fn reply(stream: &[u8], size: usize) -> Result<Option<Reply>, Broken> {
    let mut parser = Parser::default();
    stream.chunks(size).find_map(|chunk| parser.feed(chunk).transpose()).transpose()
}
