//! Commands that need a person at the keyboard.

use super::cues::among;

const SHELLS: &str = "sh bash zsh ash dash fish";
const CONSOLES: &str = "psql mysql mariadb mongo mongosh sqlite3 cqlsh clickhouse-client irb python python3 node sftp ftp telnet";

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

pub(super) fn program(words: &[String]) -> &str {
    let all: Vec<&str> = words.iter().map(String::as_str).collect();
    let skipped = all.len() - unwrapped(&all).len();
    words.get(skipped).map_or("", |word| base(word))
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
        _ if among("chroot nsenter toolbox lxc-attach", program)
            || args.first().is_some_and(|verb| among("enter attach shell", verb))
            || (among("lxc incus pct", program)
                && args.last().is_some_and(|last| among(SHELLS, base(last)))) =>
        {
            Interaction::Host
        }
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
