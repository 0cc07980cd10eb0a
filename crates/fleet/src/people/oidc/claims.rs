//! From what a provider says of someone to their name and roles, or to why they have none.

use runbooks_record::policy::{Offer, Oidc};
use runbooks_record::text;
use serde_json::Value;

use super::Identity;

const LONGEST_NAME: usize = 254;
const EMAIL: &str = "email";
/// The standard's word that an address is its holder's, and Entra's.
const VERIFIED: [&str; 2] = ["email_verified", "xms_edov"];
/// Where providers put what roles can follow from. They are only ever suggested.
const USUAL: [&str; 4] = ["groups", "roles", "realm_access.roles", "hd"];
const MOST_QUOTED: usize = 5;

pub(super) struct Claims<'a> {
    settings: &'a Oidc,
    /// All are verified and about one person. The first that has a claim counts.
    sources: Vec<Value>,
}

impl<'a> Claims<'a> {
    pub(super) fn new(settings: &'a Oidc, id_token: Value) -> Self {
        Self { settings, sources: vec![id_token] }
    }

    pub(super) fn add(&mut self, source: Option<Value>) {
        self.sources.extend(source);
    }

    pub(super) fn is_whole(&self) -> bool {
        let mut needed = self.settings.roles_claims.iter().chain([&self.settings.name_claim]);
        needed.all(|name| self.source(name).is_some())
    }

    pub(super) fn identity(&self, offers: &[Offer]) -> Result<Identity, String> {
        let name = self.name()?;
        let mut values = Vec::new();
        for claim in &self.settings.roles_claims {
            values.extend(self.values(claim)?);
        }
        let gives_role = |value: &String| self.settings.roles.values().any(|of| of.contains(value));
        let is_known = |value: &String| {
            gives_role(value) || offers.iter().flat_map(Offer::names).any(|name| name == value)
        };
        let groups = Vec::from_iter(values.iter().map(|value| value.to_string()).filter(is_known));
        if !groups.iter().any(gives_role) {
            return Err(self.why_no_role(&name, &values));
        }
        Ok(Identity { name, groups })
    }

    /// An address and the word on whether it is verified count only if they come from one place.
    fn source(&self, name: &str) -> Option<&Value> {
        let has = |source: &&Value| {
            !claim(source, name).is_null() && (name != EMAIL || is_verified(source).is_some())
        };
        self.sources.iter().find(has)
    }

    /// An address that is not verified is an error, whether it is to give a name or a role.
    fn values(&self, name: &str) -> Result<Vec<&str>, String> {
        let source = self.source(name);
        let address = source.into_iter().chain(&self.sources).find_map(|it| it[EMAIL].as_str());
        let Some(address) = address.filter(|_| name == EMAIL).map(text::excerpt) else {
            return Ok(source.map(|source| texts(claim(source, name))).unwrap_or_default());
        };
        match source {
            Some(source) if is_verified(source) == Some(true) => Ok(texts(&source[EMAIL])),
            Some(_) => Err(format!(
                "the provider has not verified the address {address}; have it verified there"
            )),
            None => Err(format!(
                "the provider does not say whether the address {address} is verified; have it send \
                 `email_verified`, or on Entra add the optional claim `xms_edov` to the ID token"
            )),
        }
    }

    fn name(&self) -> Result<String, String> {
        let claim = &self.settings.name_claim;
        match self.values(claim)?[..] {
            [name] if name.len() > LONGEST_NAME || name.chars().any(text::is_deceptive) => {
                Err(format!("the provider's `{claim}` is too long, or hides characters"))
            }
            [name] if !name.trim().is_empty() => Ok(name.into()),
            _ => Err(format!(
                "the provider gave no `{claim}`; set one for the account there, or choose another \
                 `name_claim` in the policy"
            )),
        }
    }

    fn why_no_role(&self, name: &str, values: &[&str]) -> String {
        let wanted = &self.settings.roles_claims;
        let claims = quote(wanted.iter().map(String::as_str));
        let id_token = &self.sources[0];
        let is_left_out = |claim: &String| {
            !id_token["_claim_names"][claim].is_null()
                || (claim == "groups" && is_true(&id_token["hasgroups"]))
        };
        if wanted.iter().any(is_left_out) {
            return format!(
                "the provider left out the {claims} of {name}, as Entra does past 200 groups; have \
                 it send only the groups assigned to the application, or use app roles with \
                 `roles_claim: roles`"
            );
        } else if !values.is_empty() {
            return format!(
                "nothing in the {claims} of {name} gives a role here; list one of {} under `roles` \
                 in the policy, or change them at the provider",
                quote(values.iter().copied())
            );
        }
        let is_sent = |claim: &&str| self.values(claim).is_ok_and(|values| !values.is_empty());
        let others = quote(USUAL.into_iter().chain([EMAIL]).filter(is_sent));
        let or_else = match others.is_empty() {
            true => others,
            false => format!(", or set `roles_claim` in the policy to one that it sent: {others}"),
        };
        format!(
            "the provider sent no {claims} for {name}; assign them one there and have it put the \
             claim in the ID token{or_else}"
        )
    }
}

fn is_verified(source: &Value) -> Option<bool> {
    VERIFIED.iter().map(|name| &source[name]).find(|word| !word.is_null()).map(is_true)
}

fn is_true(word: &Value) -> bool {
    *word == true || *word == 1 || *word == "true" || *word == "1"
}

/// A claim by its name, or else by a path such as `realm_access.roles`.
fn claim<'a>(claims: &'a Value, name: &str) -> &'a Value {
    claims.get(name).unwrap_or_else(|| name.split('.').fold(claims, |within, key| &within[key]))
}

/// A claim that may be one text or a list of them.
fn texts(claim: &Value) -> Vec<&str> {
    let values = claim.as_array().map_or(std::slice::from_ref(claim), Vec::as_slice);
    values.iter().filter_map(Value::as_str).collect()
}

fn quote<'a>(mut words: impl Iterator<Item = &'a str>) -> String {
    let quoted = words.by_ref().take(MOST_QUOTED).map(|word| format!("`{}`", text::excerpt(word)));
    let quoted = Vec::from_iter(quoted).join(", ");
    match words.count() {
        0 => quoted,
        more => format!("{quoted} and {more} more"),
    }
}
