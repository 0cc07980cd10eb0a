//! Being signed in with a browser. Sessions are in the store, so that any node serves them.

use std::collections::BTreeSet;

use jiff::SignedDuration;
use runbooks_record::Digest;
use runbooks_record::policy::Oidc;
use runbooks_store::{Error, Session as Stored, Store, Token};

use super::Person;
use super::oidc::{self, Identity};

/// One shift. It is not extended by use.
pub(crate) const LIFE: SignedDuration = SignedDuration::from_hours(12);

#[derive(Clone)]
pub(crate) struct Session {
    pub(crate) person: Person,
    /// Every form carries it. No other site can read it, and it does not give away the cookie.
    pub(crate) form_token: String,
    hash: String,
}

/// What a session rests on. It is looked at again with every request.
pub(crate) enum Warrant<'a> {
    Token { hash: &'a str },
    Provider { issuer: &'a str, identity: &'a Identity },
}

impl Session {
    /// Gives the secret for the cookie, of which only a hash is kept.
    pub(crate) fn open(store: &Store, warrant: Warrant<'_>) -> Result<String, Error> {
        let session = match warrant {
            Warrant::Token { hash } => Stored { token: Some(hash.into()), ..Stored::default() },
            Warrant::Provider { issuer, identity } => Stored {
                token: None,
                issuer: Some(issuer.into()),
                name: Some(identity.name.clone()),
                claimed: Some(serde_json::json!(identity.groups).to_string()),
            },
        };
        store.open_session(session, LIFE.unsigned_abs())
    }

    pub(crate) fn find(
        store: &Store,
        provider: Option<&Oidc>,
        secret: &str,
    ) -> Result<Option<Self>, Error> {
        let hash = Token::hash(secret);
        let person = match (store.session(&hash)?, provider) {
            (Some(Stored { token: Some(token), .. }), _) => super::holder(store, &token)?,
            (
                Some(Stored {
                    issuer: Some(issuer), name: Some(name), claimed: Some(groups), ..
                }),
                Some(provider),
            ) if issuer == provider.issuer => {
                let groups: Vec<String> = serde_json::from_str(&groups).unwrap_or_default();
                Some(Person {
                    name,
                    roles: BTreeSet::from_iter(oidc::roles(provider, &groups)),
                    known_as: groups,
                })
            }
            _ => None,
        };
        let form_token = Digest::of(format!("runbooks form {secret}")).hex();
        let person = person.filter(|person| !person.roles.is_empty());
        Ok(person.map(|person| Self { person, form_token, hash }))
    }

    pub(crate) fn close(&self, store: &Store) -> Result<(), Error> {
        store.close_session(&self.hash)
    }
}
