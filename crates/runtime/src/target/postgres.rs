//! Where libpq would connect: a connection string wins, then flags, a service and variables.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;

use super::{Invocation, ini, read};

/// Each setting's name in libpq, its flags, and its variable.
const SETTINGS: [(&str, &[&str], &str); 6] = [
    ("host", &["-h", "--host"], "PGHOST"),
    ("hostaddr", &[], "PGHOSTADDR"),
    ("port", &["-p", "--port"], "PGPORT"),
    ("dbname", &["-d", "--dbname"], "PGDATABASE"),
    ("user", &["-U", "--username"], "PGUSER"),
    ("service", &[], "PGSERVICE"),
];

/// A program's options that take a value, and the options that its operands stand for.
struct Syntax {
    short: &'static str,
    long: &'static str,
    operands: &'static [[&'static str; 2]],
}

const PSQL: Syntax = Syntax {
    short: "cdfFhLoPpRTUv",
    long: "command dbname file field-separator host log-file output port pset record-separator \
        set table-attr username variable",
    operands: &[["-d=", "--dbname="], ["-U=", "--username="]],
};
const PG_DUMP: Syntax = Syntax {
    short: "deEfFhjnNpStTUZ",
    long: "compress dbname encoding exclude-extension exclude-schema exclude-table \
        exclude-table-and-children exclude-table-data exclude-table-data-and-children extension \
        extra-float-digits file filter format host include-foreign-data jobs lock-wait-timeout \
        port restrict-key role rows-per-insert schema section snapshot superuser sync-method \
        table table-and-children username",
    operands: &[["-d=", "--dbname="]],
};

impl Syntax {
    /// Nothing, unless it is one of libpq's clients. `pg_ctl`, for one, acts on this machine.
    fn of(program: &str) -> Option<Self> {
        let with = |short| Self { short, long: "dbname host port username", operands: &[] };
        Some(match program {
            "psql" => PSQL,
            "pg_dump" => PG_DUMP,
            "pg_basebackup" => with("cdDFhilprsStTUXZ"),
            "pg_dumpall" => with("dEfFhlpSU"),
            "pg_isready" => with("dhptU"),
            "pg_receivewal" => with("dDEhpsSUZ"),
            "pg_recvlogical" => with("dEfFhIopPsSU"),
            "pg_restore" => with("dfFhIjLnNpPSTtU"),
            _ => return None,
        })
    }

    /// The options that have values, in full and one to a word, with the operands as options too.
    fn spell_out(&self, argv: &[String]) -> Vec<String> {
        let (mut options, mut operands) = (Vec::new(), Vec::new());
        let mut words = argv.iter().skip(1).map(String::as_str);
        while let Some(word) = words.next() {
            if word == "--" {
                operands.extend(words.by_ref());
            } else if let Some(long) = word.strip_prefix("--") {
                let (start, attached) = long.split_once('=').unzip();
                // The program refuses a start that two of its options share.
                let start = start.unwrap_or(long);
                if let Some(name) = self.long.split(' ').find(|name| name.starts_with(start)) {
                    options.push(format!(
                        "--{name}={}",
                        attached.or_else(|| words.next()).unwrap_or("")
                    ));
                }
            } else if !word.starts_with('-') {
                operands.push(word);
            } else if let Some(at) = word.find(|letter| self.short.contains(letter)) {
                let (letter, attached) = word[at..].split_at(1);
                let value = if attached.is_empty() { words.next().unwrap_or("") } else { attached };
                options.push(format!("-{letter}={value}"));
            }
        }
        let mut operands = operands.into_iter();
        for flags @ [short, _] in self.operands {
            if !options.iter().any(|option| flags.iter().any(|flag| option.starts_with(flag))) {
                options.extend(operands.next().map(|operand| format!("{short}{operand}")));
            }
        }
        options
    }
}

type Settings = BTreeMap<String, String>;

pub(super) fn target(
    program: &str,
    call: &Invocation<'_>,
) -> Option<Vec<(&'static str, Option<String>)>> {
    let call = Invocation { argv: &Syntax::of(program)?.spell_out(call.argv), ..*call };
    let flags =
        SETTINGS.iter().filter_map(|(key, flags, _)| Some(((*key).into(), call.flag(flags)?)));
    let mut given: Settings = flags.collect();
    if let Some(inner) = given.get("dbname").and_then(|name| connection_string(name)) {
        given.remove("dbname");
        given.extend(inner);
    }
    let service = given.get("service").cloned().or_else(|| call.var("PGSERVICE"));
    let defined = service.as_ref().map(|name| (name, services_with(name, &call)));
    let [host, address, port, database, user, _] = SETTINGS.map(|(key, _, variable)| {
        given.get(key).cloned().or_else(|| match &defined {
            // It may be in the folder that libpq was built to look in, and would beat a variable.
            Some((_, None)) => (key != "hostaddr").then(|| "(as the service says)".into()),
            Some((name, Some(text))) => ini(text, name, key).or_else(|| call.var(variable)),
            None => call.var(variable),
        })
    });
    let or_default = |value: Option<String>| value.or(Some("(default)".into()));
    Some(vec![
        ("host", or_default(host)),
        ("address", address),
        ("port", port),
        ("database", or_default(database)),
        ("user", or_default(user)),
        ("service", service),
    ])
}

/// Whether psql may be told to go on in another database, with `\c` or `\connect`.
pub(crate) fn may_reconnect(script: &str) -> bool {
    let mut commands =
        script.split('\\').skip(1).map(|rest| rest.split(|c: char| !c.is_alphabetic()));
    commands.any(|mut words| matches!(words.next(), Some("c" | "connect")))
}

/// The text of the first file of services that has this one.
fn services_with(service: &str, call: &Invocation<'_>) -> Option<String> {
    let shared = call.var("PGSYSCONFDIR").map(|dir| call.cwd.join(dir).join("pg_service.conf"));
    let files = [call.folder("PGSERVICEFILE", ".pg_service.conf")].into_iter().chain(shared);
    let heading = format!("[{service}]");
    files.filter_map(|file| read(&file)).find(|text| text.lines().any(|it| it.trim() == heading))
}

/// The settings in a URI or in `key=value` pairs. Nothing, for a plain name.
fn connection_string(text: &str) -> Option<Settings> {
    match text.strip_prefix("postgresql://").or(text.strip_prefix("postgres://")) {
        Some(rest) => Some(uri(rest)),
        None => text.contains('=').then(|| pairs(text)),
    }
}

fn uri(text: &str) -> Settings {
    let login = text.split_once('@').filter(|(login, _)| !login.contains('/'));
    let (login, rest) = login.unwrap_or(("", text));
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (server, database) = rest.split_once('/').unwrap_or((rest, ""));
    let with_port = server.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
    // Each of several hosts keeps its own port.
    let with_port = with_port.filter(|_| !server.contains(','));
    let (host, port) = with_port.unwrap_or((server, ""));
    let user = login.split_once(':').map_or(login, |(user, _)| user);
    let parts = [("user", user), ("host", host), ("port", port), ("dbname", database)];
    let parts = parts.into_iter().filter(|(_, value)| !value.is_empty());
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let all = parts.chain(query.split('&').filter_map(|pair| pair.split_once('=')));
    all.map(|(key, value)| (decoded(key), decoded(value))).collect()
}

/// A value ends at a space unless it is in single quotes, and a backslash escapes in either case.
fn pairs(mut text: &str) -> Settings {
    let mut settings = Settings::new();
    while let Some((key, rest)) = text.split_once('=') {
        let rest = rest.trim_ascii_start();
        let quoted = rest.strip_prefix('\'');
        let (mut letters, mut value) = (quoted.unwrap_or(rest).chars(), String::new());
        while let Some(letter) = letters.next() {
            match letter {
                '\\' => value.extend(letters.next()),
                '\'' if quoted.is_some() => break,
                _ if quoted.is_none() && letter.is_ascii_whitespace() => break,
                _ => value.push(letter),
            }
        }
        settings.insert(key.trim().into(), value);
        text = letters.as_str();
    }
    settings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_connect_command_changes_the_connection() {
        let scripts = [r"\c other", r"select 1; \connect shop app prod", r"\copy t to stdout"];
        assert_eq!(scripts.map(may_reconnect), [true, true, false]);
    }

    #[test]
    fn the_host_is_the_one_that_libpq_would_use() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("pg_service.conf"), "[shared]\nhost=real\n").unwrap();
        let env = [("PGHOST", "usual"), ("PGSYSCONFDIR", "."), ("HOME", ".")];
        let env = env.map(|(name, value)| (name.into(), value.into())).into();
        for (argv, host) in [
            (&["psql", "shop"][..], "usual"),
            (&["psql", "--hos=real"], "real"),
            (&["psql", "--ho", "real", "--comm", "-hdecoy"], "real"),
            (&["psql", r"host=real application_name='a\' host=decoy'"], "real"),
            (&["psql", r"host = real options=a\ host=decoy"], "real"),
            (&["psql", "service=shared"], "real"),
            (&["psql", "service=elsewhere"], "(as the service says)"),
            (&["psql", "postgres://decoy/shop?%68ost=r%65al"], "real"),
            (&["psql", "postgres://real/shop?application_name=a@decoy"], "real"),
            (&["pg_dump", "--table", "host=decoy", "-Fc", "host=real"], "real"),
            (&["psql", "postgres://a:1,b:2/shop"], "a:1,b:2"),
            (&["pg_restore", "-Fd", "-h", "real", "-thistory", "-npublic"], "real"),
            (&["pg_basebackup", "-Fp", "-h", "real"], "real"),
            (&["pg_isready", "-qh", "real"], "real"),
        ] {
            let words: Vec<String> = argv.iter().map(|&word| word.into()).collect();
            let found =
                target(argv[0], &Invocation { env: &env, argv: &words, cwd: folder.path() });
            assert_eq!(found.unwrap()[0], ("host", Some(host.into())), "{argv:?}");
        }
        let local = Invocation { env: &env, argv: &[], cwd: folder.path() };
        assert_eq!(target("pg_dropcluster", &local), None);
    }
}
