//! Properties that hold for any input.

use std::sync::mpsc;
use std::time::Duration;

use fastrand::Rng;
use runbooks_command::{Analysis, Risk};

use crate::script;

/// Analyses on a small stack, and fails if that takes far longer than it should.
fn promptly(text: &str) -> Analysis {
    let (sender, receiver) = mpsc::channel();
    let owned = text.to_owned();
    let thread = std::thread::Builder::new().stack_size(128 << 10);
    assert!(thread.spawn(move || sender.send(script(&owned)).is_ok()).is_ok());
    let answer = receiver.recv_timeout(Duration::from_secs(10));
    answer.unwrap_or_else(|error| panic!("{error}: {text:.200}"))
}

const SHELL_NESTS: [(&str, &str); 15] = [
    ("( ", " ; )"),
    ("(", ""),
    ("{ ", "; }"),
    ("echo $(", ")"),
    ("echo \"a$(", ")\""),
    ("$(: ')' ", ""),
    ("${a:-", "}"),
    ("a[${a[", ""),
    ("$((", ""),
    ("if ", "; then :; fi"),
    ("case a in a) ", "\nesac"),
    ("cat <(", ")"),
    ("sudo ", ""),
    ("eval ", ""),
    ("coproc ", ""),
];

const SQL_NESTS: [(&str, &str); 10] = [
    ("(", ")"),
    ("(", ""),
    ("(select ", ""),
    ("not ", ""),
    ("case ", ""),
    ("case when ", ""),
    ("cast(", ""),
    ("array[", ""),
    ("interval ", ""),
    ("* from (", ""),
];

#[test]
fn deep_nesting_is_unknown_and_quick() {
    for depth in [4, 8, 12, 16, 30, 60, 500, 2000, 100_000] {
        let nest = |(open, close): (&str, &str)| open.repeat(depth) + "f(1)" + &close.repeat(depth);
        for pair in SHELL_NESTS {
            let text = nest(pair).replace("f(1)", "ls");
            let analysis = promptly(&text);
            assert!(depth < 60 || analysis.risk().is_none(), "{depth} of {pair:?}");
            promptly(&format!("cat <<E\n{text}\nE"));
        }
        for pair in SQL_NESTS {
            assert_eq!(promptly(&format!("psql -c 'select {}'", nest(pair))).risk(), None);
        }
    }
}

#[test]
fn a_short_script_is_not_allowed_the_work_of_a_long_one() {
    let nest = |depth| "case a in a) ".repeat(depth) + "ls" + &"\nesac".repeat(depth);
    assert_eq!(promptly(&nest(8)).risk(), Some(Risk::ReadOnly));
    assert_eq!(
        promptly(&nest(12)).unknowns()[0],
        "the command is too large or intricate to analyse"
    );
}

#[test]
fn long_input_is_quick() {
    for length in [1000, 9000, 1_000_000] {
        promptly(&"ls;".repeat(length));
        promptly(&format!("[[ {} a ]]", "! a && ".repeat(length)));
        promptly(&format!("echo {}", "{a,b}".repeat(length)));
        promptly(&format!("psql -c 'select {}1'", "1+".repeat(length)));
    }
    assert_eq!(promptly("psql -v a=:a:a <<< :a").risk(), None);
}

#[test]
fn noise_never_panics_or_hangs() {
    let parts: Vec<_> = "$(~)~(~((~${~}~{~[~]~$[~`~'~\"~\\~$~<<~<<-~<<E\n~\nE\n~E~\n~ ~ ~;~|~&~<~>~#~=~,~a~é~\
        1~-~:~''~\u{F0000}~case ~ in ~esac~sed ~awk ~psql -c ~sh -c ~eval ~find ~select ~tar ~xargs -I"
        .split('~')
        .collect();
    let mut rng = Rng::with_seed(1);
    for _ in 0..5_000 {
        promptly(
            &(0..rng.usize(1..12)).map(|_| parts[rng.usize(..parts.len())]).collect::<String>(),
        );
    }
}

const COMMANDS: [&str; 20] = [
    "ls -l",
    "echo \"$a\"",
    "a=1",
    "read -r a",
    "cd /tmp",
    "kubectl get pods",
    "kubectl delete pod a",
    "touch a",
    "ls > out",
    "rm \"$a\"",
    "shred a",
    "psql -c 'select 1'",
    "psql -c 'drop table t'",
    "sudo find . -delete",
    "frobnicate",
    "$a",
    "rm() { :; }",
    "shred() { :; }",
    "export PATH=.",
    "exit",
];

fn random_script(rng: &mut Rng, depth: usize) -> String {
    if depth == 0 {
        return COMMANDS[rng.usize(..COMMANDS.len())].to_owned();
    }
    let (one, other) = (random_script(rng, depth - 1), random_script(rng, depth - 1));
    join(rng, &one, &other)
}

fn join(rng: &mut Rng, one: &str, other: &str) -> String {
    match rng.usize(..8) {
        0 => format!("{one}; {other}"),
        1 => format!("{one}\n{other}"),
        2 => format!("{one} && {other}"),
        3 => format!("{{ {one}; }} | {{ {other}; }}"),
        4 => format!("if {one}; then {other}; fi"),
        5 => format!("while {one}; do {other}; done"),
        6 => format!("b=$( {one} ); {other}"),
        _ => format!("( {one} ) & {other}"),
    }
}

#[test]
fn adding_a_command_never_lowers_the_risk() {
    // Unknown ranks above all but irreversible.
    let rank = |analysis: &Analysis| match analysis.risk() {
        None => (Risk::Destructive, true),
        Some(risk) => (risk, false),
    };
    for seed in 0..2000 {
        let rng = &mut Rng::with_seed(seed);
        let (base, added) = (random_script(rng, seed as usize % 3), random_script(rng, 0));
        let before = script(&base);
        for longer in [join(rng, &base, &added), join(rng, &added, &base)] {
            let after = script(&longer);
            assert!(rank(&after) >= rank(&before), "seed {seed}: {longer}");
            assert!(after.at_least() >= before.at_least(), "seed {seed}: {longer}");
            assert!(
                after.capabilities().is_superset(&before.capabilities()),
                "seed {seed}: {longer}"
            );
        }
    }
}
