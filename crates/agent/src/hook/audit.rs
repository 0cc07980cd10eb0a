//! Finding the mistakes in a client's settings that switch a hook off without a word.

use std::env;
use std::path::PathBuf;

use serde_json::Value;

use super::install::read;
use super::settings::{Client, TIMEOUT_SECONDS, hook_program};
use crate::client_files;

type Test = fn(&Value) -> bool;

/// The fields of a handler, each with its type.
const FIELDS: [(&str, &str, Test); 10] = [
    ("type", "text", Value::is_string),
    ("command", "text", Value::is_string),
    ("if", "text", Value::is_string),
    ("statusMessage", "text", Value::is_string),
    ("args", "a list of text", |it| {
        it.as_array().is_some_and(|it| it.iter().all(Value::is_string))
    }),
    ("timeout", "a number above 0", |it| it.as_f64().is_some_and(|it| it > 0.0)),
    ("onFailure", "\"block\" or \"continue\"", |it| it == "block" || it == "continue"),
    ("once", "true or false", Value::is_boolean),
    ("async", "true or false", Value::is_boolean),
    ("asyncRewake", "true or false", Value::is_boolean),
];

#[derive(Debug, PartialEq)]
pub struct Fault {
    /// Whether the hook does not run at all. If not, some calls can get past it.
    pub is_fatal: bool,
    pub what: String,
    pub fix: &'static str,
}

pub struct SettingsFile {
    pub client: Client,
    pub path: PathBuf,
    text: String,
}

impl Fault {
    fn fatal(what: String, fix: &'static str) -> Self {
        Self { is_fatal: true, what, fix }
    }

    fn gap(what: String) -> Self {
        Self { is_fatal: false, what, fix: "run `runbooks hook install` again" }
    }
}

impl SettingsFile {
    pub fn read(client: Client, path: PathBuf) -> Self {
        Self { client, text: client.plain_json(read(&path).unwrap_or_default()), path }
    }

    /// The user's files and this folder's, for each client that has the hook in any of them.
    pub fn in_use() -> Vec<Self> {
        let of_client = |client: Client| {
            let of_project = client.project_files().iter().map(PathBuf::from);
            let paths = client.user_file().into_iter().chain(of_project);
            let mut paths = Vec::from_iter(paths.filter_map(|path| path.canonicalize().ok()));
            paths.dedup();
            Vec::from_iter(paths.into_iter().map(|path| Self::read(client, path)))
        };
        let files = Client::ALL.into_iter().map(of_client);
        files.filter(|files| files.iter().any(Self::has_hook)).flatten().collect()
    }

    pub fn has_hook(&self) -> bool {
        match serde_json::from_str(&self.text) {
            Ok(settings) => self.client.events().iter().any(|it| !ours(&settings, it).is_empty()),
            Err(_) => self.text.contains("runbooks") && self.text.contains("\"hooks\""),
        }
    }

    pub fn faults(&self) -> Vec<Fault> {
        let settings: Value = match serde_json::from_str(&self.text) {
            Ok(settings) => settings,
            Err(why) if self.has_hook() => {
                return vec![Fault::fatal(format!("it is not JSON: {why}"), "correct it")];
            }
            Err(_) => return Vec::new(),
        };
        let mut faults = Vec::new();
        for (pointer, off) in [("/disableAllHooks", true), ("/hooksConfig/enabled", false)] {
            if settings.pointer(pointer).is_some_and(|value| value == off) {
                let name = pointer[1..].replace('/', ".");
                faults.push(Fault::fatal(format!("`{name}` switches hooks off"), "remove it"));
            }
        }
        if self.has_hook() {
            let fix = "correct it; one such field can switch off every hook in the file";
            faults.extend(mistyped(&settings).into_iter().map(|what| Fault::fatal(what, fix)));
            for fault in self.client.events().iter().flat_map(|it| self.of_event(&settings, it)) {
                if !faults.contains(&fault) {
                    faults.push(fault);
                }
            }
        }
        faults
    }

    fn of_event(&self, settings: &Value, event: &str) -> Vec<Fault> {
        let Some((group, handler, program)) = ours(settings, event).into_iter().next() else {
            return vec![Fault::gap(format!("the hook is not run on {event}"))];
        };
        let least = (TIMEOUT_SECONDS * self.client.ticks_per_second()) as f64;
        let gaps = [
            (
                self.client != Client::Gemini && handler["onFailure"] != "block",
                "without `\"onFailure\": \"block\"`, a call goes ahead if the hook cannot run",
            ),
            (
                handler["timeout"].as_f64().is_some_and(|timeout| timeout < least),
                "the client's `timeout` can come before the hook's own",
            ),
            (
                !matches!(group["matcher"].as_str(), None | Some("" | "*" | ".*"))
                    || !handler["if"].is_null(),
                "a `matcher` or an `if` keeps some calls from the hook",
            ),
            (
                handler["async"] == true || handler["asyncRewake"] == true,
                "the client does not wait for an `async` hook's verdict",
            ),
        ];
        let path = env::var_os("PATH").unwrap_or_default();
        let missing = client_files::find(&program, &path).is_none().then(|| {
            Fault::fatal(format!("there is no program {program}"), "run `runbooks hook install`")
        });
        let gaps = gaps.into_iter().filter(|(is_so, _)| *is_so);
        missing.into_iter().chain(gaps.map(|(_, what)| Fault::gap(what.into()))).collect()
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// Each handler of `event` that runs our hook, after its group and before its program.
fn ours<'s>(settings: &'s Value, event: &str) -> Vec<(&'s Value, &'s Value, String)> {
    items(&settings["hooks"][event])
        .flat_map(|group| items(&group["hooks"]).map(move |handler| (group, handler)))
        .filter_map(|(group, handler)| Some((group, handler, hook_program(handler)?)))
        .collect()
}

/// Looks at every hook, since a mistake in another's takes ours down with it.
fn mistyped(settings: &Value) -> Vec<String> {
    let mut found = Vec::new();
    let mut expect = |holds: bool, place: &str, kind: &str| {
        found.extend((!holds).then(|| format!("`hooks.{place}` is not {kind}")));
    };
    for (event, groups) in settings["hooks"].as_object().into_iter().flatten() {
        expect(groups.is_array(), event, "a list");
        for (n, group) in items(groups).enumerate() {
            let is_text = group.get("matcher").is_none_or(Value::is_string);
            expect(is_text, &format!("{event}[{n}].matcher"), "text");
            expect(group["hooks"].is_array(), &format!("{event}[{n}].hooks"), "a list");
            for (m, handler) in items(&group["hooks"]).enumerate() {
                let place = format!("{event}[{n}].hooks[{m}]");
                expect(handler.get("type").is_some(), &place, "an object with a `type`");
                for (name, kind, is_kind) in FIELDS {
                    expect(handler.get(name).is_none_or(is_kind), &format!("{place}.{name}"), kind);
                }
            }
        }
    }
    found
}
