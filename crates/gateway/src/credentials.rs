//! From the policy's secrets to the headers and variables that an upstream is given.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use runbooks_record::Problem;
use runbooks_record::tools::{Scheme, Setting, System};
use zeroize::Zeroizing;

use crate::Redactor;

/// A shorter password, such as the `x` that follows some tokens, would match ordinary text.
const SHORTEST_PASSWORD: usize = 6;

/// The values of secrets, by their names in the policy.
pub type Credentials = BTreeMap<String, Zeroizing<String>>;

/// Headers or variables, with their secrets filled in.
pub(crate) type Filled = Vec<(String, Zeroizing<String>)>;

pub(crate) fn fill<'s>(
    settings: impl IntoIterator<Item = (&'s String, &'s Setting)>,
    credentials: &Credentials,
) -> Result<Filled, Problem> {
    settings
        .into_iter()
        .map(|(name, setting)| Ok((name.clone(), value(setting, credentials)?)))
        .collect()
}

pub(crate) fn value(
    setting: &Setting,
    credentials: &Credentials,
) -> Result<Zeroizing<String>, Problem> {
    let (secret, scheme) = match setting {
        Setting::Text(text) => return Ok(text.clone().into()),
        Setting::Secret { secret, scheme } => (secret, scheme),
    };
    let value = credentials.get(secret).ok_or_else(|| {
        Problem::new(
            format!("the secret `{secret}` was not given"),
            "define it under `secrets` in the policy",
        )
    })?;
    Ok(match scheme {
        None => value.clone(),
        Some(Scheme::Bearer) => format!("Bearer {}", **value).into(),
        Some(Scheme::Basic) => format!("Basic {}", STANDARD.encode(value.as_bytes())).into(),
    })
}

/// Each system's replies are cleared of every system's credentials. A redactor knows base64
/// itself, but not that half of `USER:PASSWORD` is a secret too.
pub fn redactor(systems: &[System], credentials: &Credentials) -> Result<Redactor, Problem> {
    let settings = systems.iter().flat_map(System::settings);
    let passwords = settings.filter_map(|setting| match setting {
        Setting::Secret { secret, scheme: Some(Scheme::Basic) } => {
            let (user, password) = credentials.get(secret)?.split_once(':')?;
            [password, user].into_iter().find(|part| part.len() >= SHORTEST_PASSWORD)
        }
        _ => None,
    });
    Redactor::new(credentials.values().map(|value| value.as_str()).chain(passwords))
        .map_err(|why| Problem::new(why, "use shorter secrets"))
}
