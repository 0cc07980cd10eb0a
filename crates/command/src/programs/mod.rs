//! Programs that are known in code, because they run other commands or take a language of their own.

mod address;
mod awk;
mod files;
mod find;
mod haproxy;
mod http;
mod sed;
mod shells;
mod signals;
mod wrappers;

pub(crate) use files::{PIPE, are_temporary, write_to};
pub(crate) use shells::with_arguments;
pub(crate) use signals::kill;

use crate::flags::Options;
use crate::word::among;
use crate::{Call, Judge, sql};

const SYSTEM_FOLDERS: &str = "/bin /sbin /usr/bin /usr/sbin /usr/local/bin";

pub(crate) fn coded(program: &str) -> Option<fn(&mut Judge, &Call)> {
    Some(match program {
        "awk" | "gawk" | "mawk" | "nawk" => awk::judge,
        "curl" => http::curl,
        "dd" => files::dd,
        "env" => wrappers::env,
        "find" => find::judge,
        "flock" => wrappers::flock,
        "kill" | "pkill" | "killall" => kill,
        "mysql" | "mariadb" => sql::mysql,
        "parallel" => wrappers::parallel,
        "psql" => sql::psql,
        "sed" => sed::judge,
        "sh" | "bash" | "dash" | "ash" => shells::shell,
        "socat" => haproxy::socat,
        "ssh" => shells::ssh,
        "su" | "runuser" => shells::su,
        "sudo" | "doas" => wrappers::sudo,
        "tar" => files::tar,
        "tee" => files::tee,
        "watch" => wrappers::watch,
        "wget" => http::wget,
        "xargs" => wrappers::xargs,
        _ if wrappers::is_plain(program) => wrappers::plain,
        _ => return None,
    })
}

/// Whether a program may be told to start another in a way that cannot be read.
pub(crate) fn starts_others(program: &str) -> bool {
    coded(program).is_some() && !among("curl wget psql mysql mariadb tar dd tee", program)
}

/// The flags of a program that is known in code, where its recipe asks about them.
pub(crate) fn options(program: &str) -> Option<&'static Options> {
    match program {
        "curl" => Some(&http::CURL),
        "psql" => Some(&sql::PSQL),
        _ => None,
    }
}

/// Those that [`variables`] knows of.
pub(crate) const WITH_VARIABLES: [&str; 4] = ["psql", "mysql", "ssh", "curl"];

/// The variables that choose the target or credentials of a program that is known in code.
pub(crate) fn variables(program: &str) -> &'static str {
    match program {
        "psql" => "PG*",
        "mysql" | "mariadb" => "MYSQL_HOST MYSQL_TCP_PORT MYSQL_UNIX_PORT MYSQL_PWD",
        "ssh" => "SSH_AUTH_SOCK",
        "curl" | "wget" => {
            "http_proxy https_proxy no_proxy HTTPS_PROXY NO_PROXY CURL_CA_BUNDLE SSL_CERT_FILE SSL_CERT_DIR"
        }
        _ => "",
    }
}

/// The program that a command's first word names. A file anywhere else could be anything.
pub(crate) fn name(word: &str) -> Option<&str> {
    let name = match word.rsplit_once('/') {
        Some((folder, name)) => among(SYSTEM_FOLDERS, folder).then_some(name)?,
        None => word,
    };
    (is_name(name) || name == "[").then_some(name)
}

/// `word` as a capability spells it, if it is a path.
pub(crate) fn path(word: &str) -> Option<String> {
    let is_anchored = ["/", "./", "../", "~/"].iter().any(|start| word.starts_with(start));
    word.contains('/').then(|| if is_anchored { word.into() } else { format!("./{word}") })
}

/// What a script's `#!` line asks for.
#[derive(Debug, PartialEq, Eq)]
pub struct Interpreter<'a> {
    /// A name if the line goes through `env`, and otherwise a path.
    pub program: &'a str,
    pub flags: Vec<&'a str>,
}

impl<'a> Interpreter<'a> {
    pub fn of(script: &'a str) -> Option<Self> {
        let mut words = script.lines().next()?.strip_prefix("#!")?.split_whitespace();
        let mut program = words.next()?;
        if program.ends_with("/env") {
            program = loop {
                let word = words.next()?;
                let joined =
                    ["-S", "-vS", "--split-string="].iter().find_map(|f| word.strip_prefix(f));
                match joined.unwrap_or(word).trim_matches(['"', '\'']) {
                    "-u" | "--unset" | "-C" | "--chdir" | "-a" | "--argv0" => drop(words.next()),
                    word if word.is_empty() || word.starts_with('-') || word.contains('=') => {}
                    program => break program,
                }
            };
        }
        Some(Self { program, flags: words.collect() })
    }

    pub fn name(&self) -> &'a str {
        self.program.rsplit('/').next().unwrap_or(self.program)
    }

    /// Whether analysis can read its language.
    pub fn is_shell(&self) -> bool {
        among("sh bash dash ash", self.name())
    }
}

/// Whether `word` can be a part of a capability.
pub(crate) fn is_name(word: &str) -> bool {
    !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.+".contains(c))
}

pub fn is_interpreter(program: &str) -> bool {
    among(
        "python perl ruby irb node deno bun php lua tclsh expect java Rscript pwsh zsh ksh fish \
         csh tcsh busybox make npx bundle",
        program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'),
    )
}
