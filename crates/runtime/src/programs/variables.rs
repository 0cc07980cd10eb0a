//! Which of the operator's variables a step's programs need, and which its scripts would miss.

use std::collections::BTreeSet;

use runbooks_command::{is_interpreter, is_plain_variable, recipe, recipes};
use runbooks_record::{Capability, Code, file_name, password};
use runbooks_supervisor::RunEnvironment;

use super::authored::Authored;
use super::installed::Installed;
use super::search::{self, name_of};
use super::walk::Found;
use super::{Fault, Lack};
use crate::variables::is_among;

/// The shell sets these itself, or they are about a terminal, which a step does not have.
const NEVER_MISSED: [&str; 27] = [
    "_",
    "PWD",
    "OLDPWD",
    "SHLVL",
    "SHELL",
    "HOSTNAME",
    "IFS",
    "UID",
    "PS1",
    "PS4",
    "ENV",
    "BASH_ENV",
    "SHELLOPTS",
    "CDPATH",
    "TERM",
    "COLORTERM",
    "COLUMNS",
    "LINES",
    "LS_COLORS",
    "NO_COLOR",
    "PAGER",
    "LESS",
    "EDITOR",
    "VISUAL",
    "DISPLAY",
    "SSH_TTY",
    "GPG_TTY",
];

/// What the command gets for its helpers and by `env:`. A name may end in `*`.
pub(super) fn wanted(
    authored: &Authored<'_>,
    found: &mut Found,
    starts_any: bool,
    installed: &Installed,
) -> BTreeSet<String> {
    let mut wanted = std::mem::take(&mut found.variables);
    let mut programs = BTreeSet::from_iter(found.names.iter().map(String::as_str));
    if starts_any {
        // Its programs cannot be listed. Each gets its target, and only one that is named gets credentials.
        let texts = authored.instructions.iter().map(|(_, text)| text.as_str());
        let words = BTreeSet::from_iter(texts.flat_map(search::words).map(file_name));
        let known = installed.knowledge().with_variables().chain(recipes().map(|(name, _)| name));
        let (named, others): (Vec<_>, Vec<_>) = known.partition(|program| words.contains(program));
        let targets =
            Vec::from_iter(others.iter().flat_map(|program| of_program(program, installed)));
        let exported = installed
            .search
            .env
            .texts()
            .filter(|(name, value)| seems_a_setting(name, value))
            .map(|(name, _)| name);
        wanted.extend(exported.filter(|name| is_among(name, &targets)).map(String::from));
        programs.extend(named);
    }
    wanted.extend(programs.iter().flat_map(|program| of_program(program, installed)));
    wanted.retain(|name| could_be_missed(name));
    wanted.extend(
        authored.asked.step.capabilities.iter().filter_map(Capability::variable).map(String::from),
    );
    wanted
}

/// The variables that the author's text reads, the operator has set, and the step would not get.
pub(super) fn missed(
    authored: &Authored<'_>,
    found: &Found,
    wanted: &BTreeSet<String>,
    place: &RunEnvironment,
    installed: &Installed,
    faults: &mut Vec<Fault>,
) -> Vec<Lack> {
    let (step, mut lacks) = (authored.asked.step, Vec::new());
    let layers = crate::variables::layers(place, step);
    let is_given = |name: &str| {
        step.env.contains_key(name) || layers.iter().flatten().any(|(given, _)| *given == name)
    };
    let is_missed = |name: &str| {
        installed.search.env.get(name).is_some() && could_be_missed(name) && !is_given(name)
    };
    for (name, by) in reads(authored, found).into_iter().filter(|(name, _)| is_missed(name)) {
        if let Some(secret) = crate::variables::secret_from(name, &installed.policy) {
            let fix = format!(
                "give the step `secret:{secret}`, and `{name}: ${{{{ secrets.{secret} }}}}` under `env`"
            );
            faults.push(Fault::new(
                Code::Secret,
                format!("{by} reads {name}, which holds the secret `{secret}`"),
                fix,
            ));
        } else if !is_among(name, wanted) {
            lacks.extend(Lack::of_variable(name, by));
        }
    }
    lacks
}

/// Each variable that is read, with what reads it.
fn reads<'a>(authored: &'a Authored<'_>, found: &'a Found) -> BTreeSet<(&'a str, &'a str)> {
    let step = authored.asked.step;
    let own = if step.script().is_some() { "its script" } else { "its command" };
    let named = authored.named.iter().map(|named| (name_of(&named.path), &named.script.analysis));
    let parsed = named.chain([(own, authored.asked.analysis)]).flat_map(|(by, analysis)| {
        analysis.trace.reads.iter().map(move |name| (name.as_str(), by))
    });
    let files = authored
        .instructions
        .iter()
        .flat_map(|(by, text)| mentioned(text).into_iter().map(move |name| (name, by.as_str())));
    // Code for an interpreter, among the shell's own, whose variables have been parsed.
    let has_code = step.programs().any(|name| is_interpreter(file_name(name)));
    let shells = authored
        .named
        .iter()
        .map(|named| (name_of(&named.path), &named.script.text))
        .chain([(own, &authored.text)]);
    let inline = shells.filter(|_| has_code).flat_map(|(by, text)| {
        let is_shells = move |name: &&str| {
            [format!("${name}"), format!("${{{name}")]
                .iter()
                .any(|spelling| text.contains(spelling))
        };
        mentioned(text).into_iter().filter(move |name| !is_shells(name)).map(move |name| (name, by))
    });
    let searched = files.chain(inline);
    found
        .reads
        .iter()
        .map(|(name, by)| (name.as_str(), by.as_str()))
        .chain(parsed)
        .chain(searched)
        .collect()
}

/// A guess, which decides only what an unnamed program is given and never what is stored. Dropping
/// every variable that is not known would silently change such a program's target.
fn seems_a_setting(name: &str, value: &str) -> bool {
    const SHORTEST_KEY: usize = 20;
    let is_named_so = ["PASS", "PWD", "SECRET", "TOKEN", "KEY", "AUTH", "CREDENTIAL", "COOKIE"]
        .iter()
        .any(|word| name.to_uppercase().contains(word));
    let is_unremarkable =
        !is_named_so && (value.len() < SHORTEST_KEY || value.starts_with(['/', '-']));
    name != "SSH_AUTH_SOCK"
        && password::refuse(value).is_ok()
        && (is_plain_variable(name) || is_unremarkable)
}

fn could_be_missed(name: &str) -> bool {
    !NEVER_MISSED.contains(&name) && !name.starts_with("RUNBOOKS_")
}

/// Those that the tables and the policy list for `program`. A name may end in `*`.
fn of_program(program: &str, installed: &Installed) -> Vec<String> {
    let by_recipe = recipe(program).into_iter().flat_map(|recipe| &recipe.passes);
    let by_policy =
        installed.policy.programs.get(program).into_iter().flat_map(|settings| &settings.env);
    by_recipe.chain(by_policy).cloned().chain(installed.knowledge().variables(program)).collect()
}

/// The names that `text` seems to look up, in any language: `$NAME`, `$(NAME)`, `environ["NAME"]`,
/// `env.NAME`, `NAME ?=`.
fn mentioned(text: &str) -> BTreeSet<&str> {
    let is_part = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let (mut names, mut at) = (BTreeSet::new(), 0);
    for piece in text.split_inclusive(|c| !is_part(c)) {
        let name = piece.trim_end_matches(|c| !is_part(c));
        let (before, after) = (&text[..at], &text[at + name.len()..]);
        let is_looked_up = before.ends_with(['$', '{', '(', '"', '\'', '.'])
            || after.trim_start_matches(' ').starts_with("?=");
        if is_looked_up && name.contains(|c: char| c.is_ascii_uppercase() || c == '_') {
            names.insert(name);
        }
        at += piece.len();
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_look_up_is_seen_in_each_language() {
        for text in [
            "os.environ['STAGE']",
            "os.getenv(\"STAGE\", 1)",
            "process.env.STAGE",
            "$ENV{STAGE}",
            "é $(STAGE)",
            "STAGE ?= prod",
        ] {
            assert!(mentioned(text).contains("STAGE"), "{text}");
        }
        assert!(mentioned("# the STAGE is set\nprint('home')").is_empty());
    }
}
