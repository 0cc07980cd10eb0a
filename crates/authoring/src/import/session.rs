//! Commands that need a person at the keyboard, and the places that they lead to.

use std::collections::BTreeSet;

use super::cues::{self, among};

const SHELLS: &str = "sh bash zsh ash dash fish";
const CONSOLES: &str = "psql mysql mariadb mongo mongosh sqlite3 cqlsh clickhouse-client irb python python3 node sftp ftp telnet";
/// A container has none of these, so a block that starts with one is typed in another terminal.
const CLIENTS: &str = "kubectl oc k helm virtctl";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Interaction {
    Host,
    Container,
    Console,
    Editor,
    Endless,
}

impl Interaction {
    pub(super) fn why(self) -> &'static str {
        match self {
            Self::Host | Self::Container => "it opens a shell somewhere else",
            Self::Console => "it opens a console",
            Self::Editor => "it opens an editor or a pager",
            Self::Endless => "it runs until a person stops it",
        }
    }

    pub(super) fn of(words: &[String]) -> Option<Self> {
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        let commands = words.split(|word| among("| & ;", word) || *word == "\n");
        let piped = [false].into_iter().chain(
            words
                .iter()
                .filter(|word| among("| & ;", word) || **word == "\n")
                .map(|word| *word == "|"),
        );
        commands
            .zip(piped)
            .find_map(|(command, is_piped)| simple(command, is_piped || command.contains(&"<")))
    }
}

fn base(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

/// `words` without `sudo` and the like.
fn unwrapped<'a>(mut words: &'a [&'a str]) -> &'a [&'a str] {
    while let [first, rest @ ..] = words {
        words = match *first {
            "-u" | "-g" => rest.get(1..).unwrap_or_default(),
            _ if among("sudo doas env time exec bundle do then", first)
                || first.starts_with('-')
                || super::words::assignment(first).is_some() =>
            {
                rest
            }
            _ => break,
        };
    }
    words
}

/// The words that are neither a flag nor the value of one of `value_flags`.
fn operands<'a>(args: &'a [&'a str], value_flags: &str) -> &'a [&'a str] {
    let mut rest = args;
    while let [flag, after @ ..] = rest
        && flag.starts_with('-')
    {
        rest = after.get(usize::from(among(value_flags, flag))..).unwrap_or_default();
    }
    rest
}

fn simple(command: &[&str], has_input: bool) -> Option<Interaction> {
    let Some((program, args)) = unwrapped(command).split_first() else {
        return command.contains(&"sudo").then_some(Interaction::Console);
    };
    let program = base(program);
    let has = |list: &str| args.iter().any(|arg| among(list, arg.split('=').next().unwrap_or(arg)));
    let has_letter = |letters: &[char]| {
        args.iter().any(|arg| {
            arg.starts_with('-') && !arg.starts_with("--") && arg.len() < 6 && arg.contains(letters)
        })
    };
    let is_session = |inner: &[&str]| {
        let inner = &inner[inner.len().saturating_sub(64)..];
        inner.is_empty()
            || (!inner
                .iter()
                .any(|word| among("ssh kubectl oc k docker podman nerdctl crictl", base(word)))
                && matches!(simple(inner, false), Some(Interaction::Console | Interaction::Host)))
    };
    let is_console =
        among(CONSOLES, program) || program.ends_with("-psql") || program.contains("-console");
    let found = match program {
        _ if among(
            "vi vim nvim nano emacs view vimdiff visudo sudoedit $EDITOR ${EDITOR} less more man",
            program,
        ) =>
        {
            Interaction::Editor
        }
        _ if (among("kubectl oc k systemctl knife virsh", program) && has("edit"))
            || has("edit-config")
            || (program == "crontab" && has("-e")) =>
        {
            Interaction::Editor
        }
        _ if has_input && !among("tail grep", program) => return None,
        "ssh" | "mosh" => {
            let inner = operands(args, "-i -p -l -o -J -L -R -D -F").get(1..)?;
            let inner: Vec<&str> = inner.iter().flat_map(|word| word.split(' ')).collect();
            return is_session(operands(&inner, "-i -p -l -o -J -L -R -D -F"))
                .then_some(Interaction::Host);
        }
        _ if among("kubectl oc k docker podman nerdctl crictl docker-compose", program)
            && has("exec rsh debug attach run") =>
        {
            let enters = match args.iter().position(|arg| *arg == "--") {
                Some(at) => is_session(&args[at + 1..]),
                None => {
                    has("rsh debug attach")
                        || args.iter().any(|arg| {
                            among(CONSOLES, base(arg)) || among("redis-cli console", arg)
                        }) && has("-it -ti")
                        || has("run") && has("-it -ti -i --tty")
                        || args.last().is_some_and(|last| among(SHELLS, base(last)))
                }
            };
            return enters.then_some(Interaction::Container);
        }
        _ if program != "knife"
            && among(
                "gcloud vagrant virtctl minikube tsh az aws fly docker-machine heroku cf",
                program,
            )
            && has("ssh start-session hijack intercept")
            && !has("--command -c") =>
        {
            Interaction::Host
        }
        _ if among("chroot nsenter toolbox", program) => Interaction::Host,
        "su" if !has("-c --command") => Interaction::Console,
        _ if among("tmux screen", program)
            || (among(SHELLS, program) && operands(args, "").is_empty()) =>
        {
            Interaction::Console
        }
        _ if among(SHELLS, program) && has("-c") => {
            let inner: Vec<&str> = args.last()?.split_whitespace().collect();
            return (!inner.is_empty() && is_session(&inner)).then_some(Interaction::Console);
        }
        "redis-cli" | "valkey-cli"
            if operands(args, "-h -p -a -n -s -u --user --pass").is_empty()
                && !has("--scan --bigkeys --memkeys --version") =>
        {
            Interaction::Console
        }
        _ if among("python python3 node", program) && !args.is_empty() => return None,
        _ if is_console
            && !has_letter(&['c', 'e', 'f', 'l'])
            && !has("--command --execute --eval --file --version --query") =>
        {
            Interaction::Console
        }
        _ if (program.contains("rails") || among("virtctl virsh terraform", program))
            && has("console dbconsole c vnc")
            || has("dbshell") =>
        {
            Interaction::Console
        }
        _ if among("watch htop k9s iotop iftop atop stern strace", program) => Interaction::Endless,
        "top" if !has_letter(&['b']) => Interaction::Endless,
        "ping" | "tcpdump" if !has_letter(&['c', 'r']) => Interaction::Endless,
        "tail" | "journalctl" if has_letter(&['f', 'F']) || has("--follow") => Interaction::Endless,
        "perf" if has("record top") && !has("sleep") => Interaction::Endless,
        "while" if has("true :") => Interaction::Endless,
        _ if has("logs") && has("-f --follow") || program.ends_with("-ctl") && has("tail") => {
            Interaction::Endless
        }
        _ if among("kubectl oc k", program) && has("port-forward proxy -w --watch") => {
            Interaction::Endless
        }
        _ => return None,
    };
    Some(found)
}

/// Where the reader of the page would be typing.
#[derive(Default)]
pub(super) struct Whereabouts {
    /// The place that was entered, and the level of the heading under which that happened.
    inside: Option<(Interaction, usize)>,
    level: usize,
    is_in_another_terminal: bool,
    /// A page does not repeat how to get to a program, so these stay elsewhere.
    programs: BTreeSet<String>,
}

impl Whereabouts {
    pub(super) fn heading(&mut self, level: usize, text: &str) {
        self.inside = match self.inside {
            Some((_, entered))
                if level > entered || (level == entered && cues::is_numbered(text)) =>
            {
                self.inside
            }
            // Few pages say when to log out, so the next section is in doubt too.
            Some((Interaction::Host, _)) => Some((Interaction::Container, level)),
            _ => None,
        };
        self.level = level;
        self.prose(text);
    }

    pub(super) fn prose(&mut self, text: &str) {
        if cues::leads_to_host(text) {
            self.inside = Some((Interaction::Host, self.level));
        } else if cues::leads_elsewhere(text) {
            // Prose is vaguer than a command, so its word lasts no longer than a container's.
            self.inside.get_or_insert((Interaction::Container, self.level));
        } else if cues::leads_back(text) {
            self.inside = None;
        }
    }

    /// Takes note of a command, and says why it must not run here, if it must not.
    pub(super) fn command(&mut self, words: &[String], starts_block: bool) -> Option<&'static str> {
        let all: Vec<&str> = words.iter().map(String::as_str).collect();
        let program = unwrapped(&all).first().map_or("", |word| base(word));
        let is_client = among(CLIENTS, program);
        let interaction = Interaction::of(words);
        if starts_block {
            self.is_in_another_terminal = is_client;
        }
        if among("exit logout quit \\q", program) {
            self.inside = None;
            return Some("it leaves a shell or a console");
        }
        if let Some(place @ (Interaction::Host | Interaction::Container | Interaction::Console)) =
            interaction
        {
            if !matches!(self.inside, Some((Interaction::Host, _))) {
                self.inside = Some((place, self.level));
            }
            self.is_in_another_terminal = false;
            return Some(place.why());
        }
        match self.inside {
            Some((Interaction::Container, _)) if is_client && self.is_in_another_terminal => {}
            Some(_) => {
                if !is_client {
                    self.programs.insert(program.to_owned());
                }
                return Some("it is typed on another host, in a container or in a console");
            }
            None if self.programs.contains(program) => {
                return Some("the page uses this program on another host or in a container");
            }
            None => {}
        }
        interaction.map(Interaction::why)
    }
}
