//! Adding the hook to a settings file that is somebody else's.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use runbooks_record::{Problem, text};
use serde::Serialize;
use serde_json::ser::{PrettyFormatter, Serializer};
use serde_json::{Value, json};

use super::ordered::{Fields, Json};
use super::settings::{Client, handler, hook_program};

/// Has `client` run `program` as its hook. Returns false if the file already said so.
pub fn install(client: Client, file: &Path, program: &str) -> Result<bool, Problem> {
    let refusal = |why: String| {
        Problem::new(format!("{} {why}", file.display()), "correct that; nothing has been changed")
    };
    let old = read(file).map_err(|why| refusal(format!("cannot be read: {why}")))?;
    let mut settings = match old.trim() {
        "" => Json::Object(Fields::default()),
        _ => serde_json::from_str(&old).map_err(|why| refusal(format!("is not JSON: {why}")))?,
    };
    let before = json!(settings);
    let ours = handler(client, &[program.into(), "hook".into()]);
    merge(&mut settings, client, &ours).map_err(refusal)?;
    if json!(settings) == before {
        return Ok(false);
    }
    let written = in_style_of(&old, &settings).and_then(|new| replace(file, &new));
    written.map(|()| true).map_err(|why| refusal(format!("cannot be written: {why}")))
}

/// A file that is missing reads as empty. Its line ends are kept, for writing it back.
pub(super) fn read(file: &Path) -> io::Result<String> {
    match fs::read(file) {
        Err(why) if why.kind() == ErrorKind::NotFound => Ok(String::new()),
        Err(why) => Err(why),
        Ok(bytes) => {
            text::decode(&bytes).map(|_| text::characters(&bytes).into()).map_err(io::Error::other)
        }
    }
}

fn merge(settings: &mut Json, client: Client, ours: &Value) -> Result<(), String> {
    let wanted = json!({ "hooks": [ours] });
    let is_ours = |handler: &Value| handler == ours || hook_program(handler).is_some();
    let hooks = settings.field("hooks", Json::Object(Fields::default()));
    let hooks = hooks.ok_or("does not hold a JSON object")?;
    if !matches!(hooks, Json::Object(_)) {
        return Err("has a `hooks` that is not an object".into());
    }
    for event in client.events() {
        let groups =
            hooks.list(event).ok_or(format!("has a `hooks.{event}` that is not a list"))?;
        let mut is_there = false;
        // An earlier installation is taken out, since each call must be proposed only once.
        groups.retain_mut(|group| {
            let value = json!(group);
            if value == wanted && !is_there {
                is_there = true;
            } else if value["hooks"].as_array().is_some_and(|all| all.iter().any(is_ours))
                && let Some(handlers) = group.list("hooks")
            {
                handlers.retain(|handler| !is_ours(&json!(handler)));
                return !handlers.is_empty();
            }
            true
        });
        groups.extend((!is_there).then(|| Json::Other(wanted.clone())));
    }
    Ok(())
}

/// With the indent and the line ends of `old`.
fn in_style_of(old: &str, settings: &Json) -> io::Result<String> {
    let mut indents = old.lines().map(|line| &line[..line.len() - line.trim_ascii_start().len()]);
    let indent = indents.find(|indent| !indent.is_empty()).unwrap_or("  ");
    let (mut new, style) = (Vec::new(), PrettyFormatter::with_indent(indent.as_bytes()));
    settings.serialize(&mut Serializer::with_formatter(&mut new, style))?;
    let new = String::from_utf8_lossy(&new) + "\n";
    Ok(if old.contains("\r\n") { new.replace('\n', "\r\n") } else { new.into() })
}

/// In one move, because a running client reloads the file. A link stays a link.
fn replace(file: &Path, text: &str) -> io::Result<()> {
    let file = file.canonicalize().or_else(|_| std::path::absolute(file))?;
    let folder = file.parent().ok_or(ErrorKind::InvalidInput)?;
    fs::create_dir_all(folder)?;
    let mut new = tempfile::NamedTempFile::new_in(folder)?;
    if let Ok(old) = file.metadata() {
        new.as_file().set_permissions(old.permissions())?;
    }
    new.write_all(text.as_bytes())?;
    new.as_file().sync_all()?;
    new.persist(&file).map(drop).map_err(|failed| failed.error)
}
