//! Capabilities, and the operator's allowlist of them.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Problem, did_you_mean, text};

const KINDS: [&str; 7] = ["cli", "ssh", "gateway", "client", "secret", "env", "exec"];
const EXEC_ANY: &str = "exec:any";

/// A right that a step declares, such as `cli:psql` or `cli:kubectl:get`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Capability(String);

impl Capability {
    /// The right to start any program.
    pub fn exec_any() -> Self {
        Self(EXEC_ANY.into())
    }

    /// The right to reach one host. Absent if that is not a host's name.
    pub fn of_host(host: &str) -> Option<Self> {
        format!("ssh:{host}").parse().ok().filter(|_| !host.contains('*'))
    }

    /// The host, or the pattern for hosts, that an `ssh:` capability names.
    pub fn host(&self) -> Option<&str> {
        self.0.strip_prefix("ssh:")
    }

    pub(crate) fn is_pattern(&self) -> bool {
        self.0.contains('*')
    }

    /// The operator's variable that an `env:` capability passes.
    pub fn variable(&self) -> Option<&str> {
        self.0.strip_prefix("env:")
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The program that a `cli:` capability names, which may be a path.
    pub fn program(&self) -> Option<&str> {
        self.0.strip_prefix("cli:")?.split(':').next()
    }

    /// The program that holding this lets a step start.
    pub(crate) fn starts(&self) -> Option<&str> {
        self.program().or(self.0.starts_with("ssh:").then_some("ssh"))
    }

    /// Whether holding this is enough for `other`: `cli:aws` covers `cli:aws:eks`, and `ssh:web*` covers `ssh:web1`.
    pub fn covers(&self, other: &Capability) -> bool {
        covers(&self.0, &other.0)
    }

    /// The longest start of `name` that is a capability: a verb may be spelled with anything.
    pub(crate) fn nearest(name: &str) -> Option<Self> {
        let shorter = name.rmatch_indices(':').map(|(end, _)| &name[..end]);
        [name].into_iter().chain(shorter).find_map(|name| name.parse().ok())
    }

    /// The same verbs of the program at `path`.
    pub(crate) fn at_path(&self, path: &str) -> Option<Self> {
        let verbs = self.0.strip_prefix("cli:")?.strip_prefix(self.program()?)?;
        format!("cli:{path}{verbs}").parse().ok()
    }

    /// Whether `argv` starts with exactly this program and these verbs.
    pub(crate) fn admits(&self, argv: &[String]) -> bool {
        self.0.strip_prefix("cli:").is_some_and(|words| {
            let words: Vec<&str> = words.split(':').collect();
            let Some((_, args)) = argv.split_first().filter(|(program, _)| *program == words[0])
            else {
                return false;
            };
            // The flags that make it strict are put before the verbs.
            let strict =
                runbooks_command::recipe(words[0]).into_iter().flat_map(|recipe| &recipe.strict);
            let after_flags = strict.filter_map(|strict| args.strip_prefix(&strict.add[..]));
            after_flags
                .chain([args])
                .any(|args| args.get(..words.len() - 1).is_some_and(|start| start == &words[1..]))
        })
    }
}

fn covers(short: &str, long: &str) -> bool {
    if let Some((start, end)) = short.split_once('*').filter(|_| short.starts_with("ssh:")) {
        // Or else `web*` would take in `web@elsewhere`.
        let between = long.strip_prefix(start).and_then(|rest| rest.strip_suffix(end));
        return between.is_some_and(|between| start == "ssh:" || !between.contains('@'));
    }
    long.strip_prefix(short)
        .is_some_and(|rest| rest.is_empty() || (short.starts_with("cli:") && rest.starts_with(':')))
}

/// A capability with its program's file name in place of a path.
pub(crate) fn by_file_name(capability: &str) -> Cow<'_, str> {
    match capability.strip_prefix("cli:").and_then(|words| words.rsplit_once('/')) {
        Some((_, name)) if !name.ends_with('*') => format!("cli:{name}").into(),
        _ => capability.into(),
    }
}

/// Only its start may lead upwards, so that allowing `cli:./scripts/*` means that folder.
fn is_path(path: &str) -> bool {
    let rest = ["/", "./", "~/"].iter().find_map(|start| path.strip_prefix(start));
    let rest = rest.or(path.starts_with("../").then(|| path.trim_start_matches("../")));
    let is_part = |part: &str| {
        !matches!(part, "" | "." | "..")
            && part.chars().all(|c| c.is_alphanumeric() || "_-+.@=".contains(c))
    };
    rest.is_some_and(|rest| rest.split('/').all(is_part))
}

impl FromStr for Capability {
    type Err = Problem;

    fn from_str(typed: &str) -> Result<Self, Problem> {
        let shown = text::excerpt(typed);
        let invalid = |fix: String| Problem::new(format!("`{shown}` is not a capability"), fix);
        let Some((kind, rest)) = typed.split_once(':') else {
            return Err(invalid(format!("for a program, write `cli:{shown}`")));
        };
        if !KINDS.contains(&kind) {
            let kinds = || format!("start it with one of {}", KINDS.join(", "));
            return Err(invalid(did_you_mean(kind, KINDS).unwrap_or_else(kinds)));
        }
        let word = |word: &str| {
            word.starts_with(|c: char| c.is_ascii_alphanumeric() || "_[".contains(c))
                && word
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "_-+.@".contains(c) || word == "[")
        };
        let (is_well_formed, fix) = match kind {
            "cli" if rest.contains('/') => {
                let mut words = rest.split(':');
                let fix = "start a path with `./`, `../`, `~/` or `/`, and put no space, wildcard or later `..` in it";
                (words.next().is_some_and(is_path) && words.all(word), fix)
            }
            "env" => (
                crate::template::variable(rest).is_ok(),
                "name one variable, as in `env:DEPLOY_ENV`",
            ),
            "ssh" => (
                word(&rest.replacen('*', "x", 1)),
                "name one host, or many with one `*`, as in `ssh:web*`",
            ),
            "exec" => (typed == EXEC_ANY, "write `exec:any`"),
            _ => (
                if kind == "cli" { rest.split(':').all(word) } else { word(rest) },
                "name one thing, with no space or wildcard, as in `cli:kubectl:get`",
            ),
        };
        if !is_well_formed || typed.len() > 256 {
            return Err(invalid(fix.into()));
        }
        Ok(Self(typed.into()))
    }
}

impl fmt::Display for Capability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

crate::serde_as_text!(Capability);

/// An entry of `allow` or `deny`: a capability, or the start of one followed by `*`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grant(String);

impl Grant {
    fn covers(&self, capability: &Capability) -> bool {
        match self.0.strip_suffix('*') {
            // `cli:kubectl:*` is every verb, which is what `cli:kubectl` means.
            Some(start) => {
                capability.0.starts_with(start) || start.strip_suffix(':') == Some(&capability.0)
            }
            None => covers(&self.0, &capability.0),
        }
    }

    /// Whether it and a pattern for hosts have a host in common.
    fn overlaps(&self, pattern: &Capability) -> bool {
        let Some((start, end)) = pattern.0.split_once('*') else { return false };
        match self.0.split_once('*') {
            Some((own_start, own_end)) => {
                (own_start.starts_with(start) || start.starts_with(own_start))
                    && (own_end.ends_with(end) || end.ends_with(own_end))
            }
            None => covers(&pattern.0, &self.0),
        }
    }

    /// A deny goes by the file's name, since a program can be reached by many paths.
    fn denies(&self, capability: &Capability) -> bool {
        let by_name = Capability(by_file_name(&capability.0).into());
        self.covers(capability) || Self(by_file_name(&self.0).into()).covers(&by_name)
    }

    /// A host is the same with a user or a final dot. One with no user may be reached as any.
    fn denies_by_any_login(&self, capability: &Capability) -> bool {
        fn login(right: &str) -> Option<(Option<&str>, String)> {
            let rest = right.strip_prefix("ssh:")?.trim_end_matches('.');
            let (user, host) = rest.rsplit_once('@').unzip();
            Some((user, format!("ssh:{}", host.unwrap_or(rest))))
        }
        let by_host = login(&self.0).zip(login(&capability.0)).is_some_and(|(ours, theirs)| {
            ours.0.zip(theirs.0).is_none_or(|(ours, theirs)| ours == theirs)
                && Self(ours.1).covers(&Capability(theirs.1))
        });
        by_host || self.denies(capability)
    }
}

impl FromStr for Grant {
    type Err = Problem;

    fn from_str(typed: &str) -> Result<Self, Problem> {
        let completed = match typed.strip_suffix('*') {
            Some("" | "exec:") => EXEC_ANY.into(),
            Some(start)
                if !start.contains('*') && format!("{start}x").parse::<Capability>().is_ok() =>
            {
                format!("{start}x")
            }
            _ => typed.to_owned(),
        };
        completed.parse::<Capability>().map(|_| Self(typed.into()))
    }
}

impl fmt::Display for Grant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

crate::serde_as_text!(Grant);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Allowlist {
    pub allow: Vec<Grant>,
    pub deny: Vec<Grant>,
    /// Journalled with the rest, so that a replay does not depend on what a later version knows.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub spelled: Vec<Spelled>,
}

/// A deny as it was written, with every way to spell it in lower case.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spelled {
    pub(crate) deny: Grant,
    pub(crate) ways: Vec<Grant>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Verdict<'a> {
    Allowed,
    Missing,
    Denied(&'a Grant),
}

impl Allowlist {
    /// A deny of `capability` or of a part of it, as `cli:kubectl:delete` is of `cli:kubectl`.
    pub fn denies_any_of(&self, capability: &Capability) -> Option<&Grant> {
        let is_part = |deny: &Grant, of: &Capability| {
            covers(&by_file_name(&of.0), by_file_name(&deny.0).trim_end_matches('*'))
        };
        self.denying(capability)
            .or_else(|| self.deny.iter().find(|deny| is_part(deny, capability)))
            .or_else(|| self.spelling(capability, is_part))
            .or_else(|| self.deny.iter().find(|deny| deny.overlaps(capability)))
    }

    fn denying(&self, capability: &Capability) -> Option<&Grant> {
        let as_written = self.deny.iter().find(|deny| deny.denies(capability));
        as_written.or_else(|| self.spelling(capability, Grant::denies_by_any_login))
    }

    /// The deny of which some spelling `holds` against `capability`.
    fn spelling(
        &self,
        capability: &Capability,
        holds: impl Fn(&Grant, &Capability) -> bool,
    ) -> Option<&Grant> {
        let lower = Capability(capability.0.to_lowercase());
        let mut spelled = self.spelled.iter();
        spelled.find(|it| it.ways.iter().any(|way| holds(way, &lower))).map(|it| &it.deny)
    }

    /// The file name of each program of which something is denied. A name may end in `*`.
    pub fn denied_programs(&self) -> impl Iterator<Item = (String, &Grant)> {
        let others = self.spelled.iter().flat_map(|it| it.ways.iter().map(|way| (way, &it.deny)));
        self.deny.iter().map(|deny| (deny, deny)).chain(others).filter_map(|(way, deny)| {
            let by_name = by_file_name(&way.0);
            Some((by_name.strip_prefix("cli:")?.split(':').next()?.to_owned(), deny))
        })
    }

    pub(crate) fn allows_all_of(&self, capability: &Capability) -> bool {
        self.allow.iter().any(|allow| allow.covers(capability))
    }

    /// Whether a step may declare `capability`. Deny wins. A deny of one verb leaves the program
    /// allowed here, and is held against each command by [`Self::denies_any_of`]. Likewise a pattern
    /// for hosts is allowed if some of them are, and each command's own host is judged.
    pub fn judge(&self, capability: &Capability) -> Verdict<'_> {
        if let Some(deny) = self.denying(capability) {
            Verdict::Denied(deny)
        } else if self
            .allow
            .iter()
            .any(|allow| allow.covers(capability) || allow.overlaps(capability))
        {
            Verdict::Allowed
        } else {
            Verdict::Missing
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allows(allow: &str, deny: &[&str], capability: &str) -> bool {
        let list = Allowlist {
            allow: vec![allow.parse().unwrap()],
            deny: deny.iter().map(|grant| grant.parse().unwrap()).collect(),
            spelled: Vec::new(),
        };
        list.judge(&capability.parse().unwrap()) == Verdict::Allowed
    }

    #[test]
    fn the_shorter_form_covers_the_longer_and_nothing_else() {
        assert!(allows("cli:kubectl", &[], "cli:kubectl:get"));
        assert!(!allows("cli:kubectl:get", &[], "cli:kubectl"));
        assert!(!allows("cli:ps", &[], "cli:psql"));
        assert!(allows("cli:ps*", &[], "cli:psql"));
        assert!(allows("cli:kubectl:*", &[], "cli:kubectl"));
        assert!(!allows("cli:*", &[], "ssh:db1"));
    }

    #[test]
    fn a_path_is_allowed_as_a_path_and_denied_by_its_name() {
        assert!(!allows("cli:foo.sh", &[], "cli:./scripts/foo.sh"));
        assert!(allows("cli:./scripts/*", &[], "cli:./scripts/foo.sh"));
        assert!(!allows("*", &["cli:foo.sh"], "cli:/opt/foo.sh"));
        assert!(!allows("*", &["cli:./foo.sh"], "cli:../foo.sh"));
        assert!(allows("*", &["cli:/opt/*"], "cli:./foo.sh"));
        assert!("cli:./scripts/../../foo.sh".parse::<Capability>().is_err());
    }

    #[test]
    fn a_pattern_for_hosts_stays_on_its_side_of_the_user() {
        let covers = |pattern: &str, host| {
            pattern.parse::<Capability>().unwrap().covers(&Capability::of_host(host).unwrap())
        };
        assert!(
            covers("ssh:web*", "web1")
                && covers("ssh:ops@web*", "ops@web1")
                && covers("ssh:*.eu", "ops@db.eu")
        );
        assert!(
            !covers("ssh:web*", "web@elsewhere")
                && !covers("ssh:web*", "db1")
                && !covers("ssh:*.eu", "db.eu.com")
        );
        assert!(allows("ssh:web1", &[], "ssh:web*") && !allows("ssh:db*", &[], "ssh:web*"));
        assert!(
            Capability::of_host("web*").is_none() && "ssh:*web*".parse::<Capability>().is_err()
        );
    }

    #[test]
    fn deny_wins() {
        assert!(allows("*", &["cli:kubectl:delete"], "cli:kubectl:get"));
        assert!(!allows("*", &["cli:kubectl:delete"], "cli:kubectl:delete"));
        assert!(!allows("cli:kubectl:get", &["cli:kubectl"], "cli:kubectl:get"));
    }
}
