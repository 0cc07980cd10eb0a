//! HAProxy has no client of its own: its commands are sent to a socket, with `socat`.

use crate::word::{among, shown};
use crate::{Call, Judge, Risk};

pub(super) fn socat(judge: &mut Judge, call: &Call) {
    let is_stdio = |address: &str| among("- stdio", &address.to_lowercase());
    // After a comma come options, and after `!!` a second address, which may be a program.
    let is_socket = |address: &str| {
        let kind = address.split(':').next().unwrap_or_default().to_lowercase();
        among("unix unix-connect unix-client", &kind) && !address.contains([',', '!'])
    };
    let socket = match call.args {
        [one, other] if is_stdio(one) => Some(other),
        [one, other] if is_stdio(other) => Some(one),
        _ => None,
    };
    let Some((socket, text)) = socket.filter(|socket| is_socket(socket)).zip(call.stdin) else {
        return judge.note(call, None, "may connect anything to anything");
    };
    judge.code(call, socket);
    judge.code(call, text);
    let mut commands =
        text.split([';', '\n']).filter(|command| !command.trim().is_empty()).peekable();
    if commands.peek().is_none() {
        judge.note(call, None, "is given nothing to send");
    }
    for command in commands {
        let words = Vec::from_iter(command.split_whitespace().take(2));
        judge.note(call, risk(&words), &format!("sends `{}` to a socket", shown(&words.join(" "))));
    }
}

/// <https://docs.haproxy.org/2.6/management.html#9.3>
fn risk(words: &[&str]) -> Option<Risk> {
    Some(match words {
        ["show" | "help", ..] | ["get", "acl" | "map" | "var" | "weight"] => Risk::ReadOnly,
        ["enable" | "disable", "server" | "frontend" | "health" | "agent"]
        | ["set", "server" | "weight" | "maxconn" | "rate-limit" | "map"]
        | ["add", "server" | "acl" | "map"] => Risk::Reversible,
        ["shutdown", "frontend" | "session" | "sessions"]
        | ["del" | "clear", "server" | "acl" | "map" | "table" | "counters"] => Risk::Destructive,
        _ => return None,
    })
}
