//! Neither the manual nor `--help` names a command or a flag that does not exist.

use clap::{Command, CommandFactory};
use runbooks_record::Digest;

use super::Page;

/// The binary's own parser. Asking the binary would carry the command out.
#[path = "../../../src"]
mod binary {
    #![allow(dead_code, unused_imports, reason = "only the parser is used")]
    pub(super) mod cli;
}

/// The words of each simple command. It knows quotes, comments and operators, and expands nothing.
fn commands(script: &str) -> Vec<Vec<String>> {
    let script = script.replace("\\\n", "") + "\n";
    let (mut commands, mut words, mut word) = (Vec::new(), Vec::new(), None::<String>);
    let mut rest = script.chars().peekable();
    while let Some(c) = rest.next() {
        match c {
            '\'' | '"' => {
                word.get_or_insert_default().extend(rest.by_ref().take_while(|&d| d != c))
            }
            '#' if word.is_none() => while rest.next_if(|&d| d != '\n').is_some() {},
            ' ' => words.extend(word.take()),
            '\n' | '|' | '&' | ';' | '<' | '>' | '(' | ')' => {
                words.extend(word.take());
                commands.push(std::mem::take(&mut words));
            }
            _ => word.get_or_insert_default().push(c),
        }
    }
    commands
}

/// What a command gives to `runbooks`, if that is what it starts.
fn arguments(words: &[String]) -> Option<&[String]> {
    let plain: Vec<&str> = words.iter().map(String::as_str).collect();
    let before = match plain[..] {
        ["runbooks", ..] => 1,
        ["npx", ..] => plain.iter().position(|word| word.ends_with(".tgz"))? + 1,
        ["cargo", "run", "--", ..] => 3,
        _ => return None,
    };
    Some(&words[before..])
}

fn parser() -> Command {
    // Whoever runs the tests may have variables set.
    fn bare(command: Command) -> Command {
        command.mut_args(|arg| arg.env(None)).mut_subcommands(bare)
    }
    let mut parser = bare(binary::cli::Cli::command());
    parser.build();
    parser
}

/// The parser's complaints about each use of `runbooks` in `script`.
pub(super) fn refusals(script: &str) -> Vec<String> {
    let commands = commands(&script.replace("sha256:…", &Digest::of("").to_string()));
    let refusal = |arguments: &[String]| {
        let error = parser().no_binary_name(true).try_get_matches_from(arguments).err()?;
        error.use_stderr().then(|| format!("runbooks {}\n{error}", arguments.join(" ")))
    };
    commands.iter().filter_map(|words| arguments(words)).filter_map(refusal).collect()
}

/// Prose names commands in part, and often without `runbooks`, so only the names are checked.
fn unknown_word<'s>(root: &Command, span: &'s str) -> Option<&'s str> {
    let line = span.strip_prefix("runbooks ");
    let mut words = line
        .unwrap_or(span)
        .split(' ')
        .take_while(|word| !matches!(*word, "--" | "[--"))
        .peekable();
    let mut command = root;
    while let Some(inner) = words.peek().and_then(|word| command.find_subcommand(word)) {
        command = inner;
        words.next();
    }
    if std::ptr::eq(command, root) {
        line?;
        if let Some(word) = words.next_if(|word| word.starts_with(char::is_lowercase)) {
            return Some(word);
        }
    }
    let is_known = |flag: &str| command.get_arguments().any(|arg| arg.get_long() == Some(flag));
    let flags = words.filter_map(|word| word.trim_start_matches('[').strip_prefix("--"));
    flags.map(|flag| flag.split(['=', ']']).next().unwrap()).find(|flag| !is_known(flag))
}

fn with_inner(command: &Command) -> Vec<&Command> {
    let inner = command.get_subcommands().filter(|inner| inner.get_name() != "help");
    inner.flat_map(with_inner).chain([command]).collect()
}

#[test]
fn the_manuals_commands_are_accepted() {
    for block in Page::all().flat_map(|page| page.blocks).filter(|block| block.is_commands()) {
        let refusals = refusals(&block.text);
        assert!(refusals.is_empty(), "{block}: {}", refusals.join("\n"));
    }
}

#[test]
fn the_manuals_prose_names_only_what_exists() {
    let (root, mut unknown) = (parser(), Vec::new());
    for page in Page::all() {
        let faulty = page.spans.iter().filter(|span| unknown_word(&root, span).is_some());
        unknown.extend(faulty.map(|span| format!("{}: {span}", page.name)));
    }
    assert_eq!(unknown, [""; 0]);
}

#[test]
fn the_examples_in_help_are_accepted() {
    for command in with_inner(&parser()) {
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        for example in help.lines().filter(|line| line.starts_with("  runbooks ")) {
            assert_eq!(refusals(example), [""; 0]);
        }
    }
}

#[test]
fn the_manual_lists_every_command() {
    let spans = Page::read("docs/command-line.md").spans;
    for name in parser().get_subcommands().map(Command::get_name).filter(|name| *name != "help") {
        assert!(spans.iter().any(|span| span.split(' ').next() == Some(name)), "no `{name}`");
    }
}

#[test]
fn a_wrong_command_would_be_noticed() {
    for script in [
        "runbooks run ./a.yaml \\\n  --alow cli:ls",
        "cd ops && runbooks build # with no --out\nrunbooks run",
        "export TOKEN=$(runbooks token create dana --role boss)",
        "cargo run -- walk",
        "npx ./runbooks-1.0.0.tgz report k3f9 --receipt --output > receipt.json",
    ] {
        assert!(!refusals(script).is_empty(), "{script}");
    }
    let root = parser();
    assert_eq!(unknown_word(&root, "runbooks walk REF"), Some("walk"));
    assert_eq!(unknown_word(&root, "hook install [--clint claude]"), Some("clint"));
    assert_eq!(unknown_word(&root, "supervise --contain -- claude --bare"), None);
}

#[test]
fn help_puts_every_command_in_one_group() {
    let help = crate::support::Fixture::new().cli("--help").exits(0).says("Write runbooks:").stdout;
    for name in parser().get_subcommands().map(Command::get_name).filter(|name| *name != "help") {
        assert_eq!(help.matches(&format!("\n  {name}  ")).count(), 1, "{name}");
    }
}
