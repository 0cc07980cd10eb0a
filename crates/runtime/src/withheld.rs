//! The operator's variables that are not known to be safe to store. A run keeps only a keyed hash
//! of each, and their values are masked in what it prints.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::Write;
use std::path::Path;

use ring::hmac;
use runbooks_command::is_plain_variable;
use runbooks_record::policy::Policy;
use runbooks_record::{Code, Digest, password};
use runbooks_store::{Error, create_private, random_word};
use runbooks_supervisor::{RunEnvironment, Start, Variable};

use crate::target::WITHHELD;
use crate::{Environment, Home};

/// A shorter value would match ordinary text.
const SHORTEST_MASKED: usize = 6;
/// For a word such as `staging`, and for one setting of a connection string.
const SHORTEST_KEY: usize = 12;

pub(crate) fn record(name: &str, value: &OsStr, policy: &Policy) -> Variable {
    let is_plain =
        is_plain_variable(name) || policy.plain_variables.iter().any(|plain| plain == name);
    let is_a_file = Path::new(value).is_absolute() && Path::new(value).exists();
    match value.to_str().filter(|value| is_plain || is_a_file || value.is_empty()) {
        Some(value) if let Cow::Owned(masked) = password::masked(value) => {
            Variable::Withheld(masked)
        }
        Some(value) if password::of_login(value).is_none() => Variable::Value(value.into()),
        _ => Variable::Withheld(WITHHELD.into()),
    }
}

fn all(place: &RunEnvironment) -> impl Iterator<Item = (&String, &str)> {
    place.variables().filter_map(|(name, variable)| match variable {
        Variable::Withheld(shown) => Some((name, shown.as_str())),
        _ => None,
    })
}

/// What must not appear in output: each value, and the parts of it that a program might print alone.
pub(crate) fn to_mask<'a>(
    place: &RunEnvironment,
    env: &'a Environment,
    plain: &[String],
) -> Vec<&'a str> {
    let mut masked = Vec::new();
    for (name, shown) in all(place) {
        let Some(value) = env.get(name).and_then(OsStr::to_str) else { continue };
        masked.extend(password::all(value).chain(password::of_login(value)));
        // Beyond its programs' own, what a step is given is more often a choice than a credential.
        let is_of_a_program = place.programs.values().any(|program| program.env.contains_key(name));
        let is_a_word =
            value.len() < SHORTEST_KEY && value.bytes().all(|byte| byte.is_ascii_lowercase());
        if shown == WITHHELD && !plain.contains(name) && (is_of_a_program || !is_a_word) {
            let settings =
                value.split([';', '&', ' ']).filter_map(|setting| setting.split_once(['=', ':']));
            masked.extend(settings.map(|(_, part)| part).filter(|part| part.len() >= SHORTEST_KEY));
            masked.push(value);
        }
    }
    masked.retain(|value| value.trim().len() >= SHORTEST_MASKED);
    masked
}

/// The parameters that would bring a withheld value into the journal after all.
pub(crate) fn in_params<'s>(
    start: &'s Start,
    env: &Environment,
    plain: &[String],
) -> Vec<&'s String> {
    // A short one, such as `postgres`, is as likely to be the name of a user.
    let mut values = to_mask(&start.environment, env, plain);
    values.retain(|value| value.len() >= SHORTEST_KEY);
    let holds_one = |text: String| values.iter().any(|value| text.contains(value));
    start
        .params
        .iter()
        .filter(|(_, value)| holds_one(value.to_string()))
        .map(|(name, _)| name)
        .collect()
}

/// The key stays in the operator's home, so no reader of a journal or receipt can test a guess.
pub(crate) fn bind(
    start: &Start,
    env: &Environment,
    home: &Home,
) -> Result<BTreeMap<String, Digest>, Error> {
    let names = Vec::from_iter(all(&start.environment).map(|(name, _)| name));
    if names.is_empty() {
        return Ok(BTreeMap::new());
    }
    let key = hmac::Key::new(hmac::HMAC_SHA256, &key(&home.variables_key_file())?);
    let hash = |name: &String| {
        let value = env.get(name).unwrap_or_default().as_encoded_bytes();
        let message = [start.origin().as_bytes(), name.as_bytes(), value].join(&0);
        (name.clone(), Digest::of(hmac::sign(&key, &message)))
    };
    Ok(names.into_iter().map(hash).collect())
}

/// The new hash of each variable that is not what it was. All of them must be among `meant`.
pub(crate) fn changed(
    start: &Start,
    env: &Environment,
    home: &Home,
    meant: &[String],
) -> Result<BTreeMap<String, Digest>, Error> {
    let mut now = bind(start, env, home)?;
    // The first edition took no hashes.
    now.retain(|name, hash| {
        start.bound.get(name).map_or(env.get(name).is_none(), |then| then != hash)
    });
    match Vec::from_iter(now.keys().filter(|name| !meant.contains(name)).cloned()) {
        unmeant if unmeant.is_empty() => Ok(now),
        unmeant => {
            let message = format!(
                "the value of {} is not what it was when the run started",
                unmeant.join(" and of ")
            );
            let fix = format!(
                "it is never stored, so export it again as it was; if it is meant to differ, as a renewed credential does, add `--changed {}`",
                unmeant.join(",")
            );
            Err(Code::Home.because(message, fix).into())
        }
    }
}

fn key(path: &Path) -> Result<Vec<u8>, Error> {
    if !path.exists() {
        let (folder, key) = (path.parent().unwrap_or(path), random_word(52)?);
        create_private(folder)?;
        let mut file =
            tempfile::NamedTempFile::new_in(folder).map_err(Error::file("write", path))?;
        file.write_all(key.as_bytes())
            .and_then(|()| file.as_file().sync_all())
            .map_err(Error::file("write", path))?;
        // If another process was first, its key is the one.
        let _ = file.persist_noclobber(path);
    }
    std::fs::read(path).map_err(Error::file("read", path))
}
