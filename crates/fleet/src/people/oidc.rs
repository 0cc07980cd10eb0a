//! Signing in with OpenID Connect: the authorization code flow, with PKCE.

mod id_token;
mod provider;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ring::digest::{SHA256, digest};
use runbooks_record::policy::Oidc;
use runbooks_record::text;
use runbooks_runtime::now;
use serde_json::Value;

use super::Role;
use id_token::Expected;
use provider::Provider;

const LONGEST_NAME: usize = 254;

/// One sign-in. Its state, nonce and verifier all follow from a seed that only its browser has, so
/// any node can finish it, and a stranger who starts a million has stored nothing here.
pub(crate) struct Attempt<'a> {
    pub(crate) settings: &'a Oidc,
    pub(crate) redirect_uri: String,
    pub(crate) seed: &'a str,
}

/// Someone for whom the provider vouches.
pub(crate) struct Identity {
    pub(crate) name: String,
    /// Those values of the roles claim that the policy knows.
    pub(crate) groups: Vec<String>,
}

impl Attempt<'_> {
    pub(crate) fn state(&self) -> String {
        self.derive("state")
    }

    fn derive(&self, purpose: &str) -> String {
        sha256(&format!("runbooks oidc {purpose} {}", self.seed))
    }

    /// Where to send the browser.
    pub(crate) async fn begin(&self) -> Result<String, String> {
        let provider = Provider::discover(&self.settings.issuer).await?;
        let mut scope = String::from("openid email profile");
        if provider.has_scope(&self.settings.roles_claim) {
            scope = format!("{scope} {}", self.settings.roles_claim);
        }
        provider.sign_in_page(&[
            ("response_type", "code"),
            ("client_id", &self.settings.client_id),
            ("redirect_uri", &self.redirect_uri),
            ("scope", &scope),
            ("state", &self.state()),
            ("nonce", &self.derive("nonce")),
            ("code_challenge", &sha256(&self.derive("verifier"))),
            ("code_challenge_method", "S256"),
        ])
    }

    /// Exchanges the code that the browser brought back.
    pub(crate) async fn finish(
        &self,
        code: &str,
        secret: Option<&str>,
    ) -> Result<Identity, String> {
        let Oidc { issuer, client_id: client, name_claim, roles_claim, .. } = self.settings;
        let provider = Provider::discover(issuer).await?;
        let (verifier, nonce) = (self.derive("verifier"), self.derive("nonce"));
        let grant = [
            ("grant_type", "authorization_code"),
            ("code", code),
            ("redirect_uri", &self.redirect_uri),
            ("code_verifier", &verifier),
        ];
        let tokens = provider.redeem(client, secret, &grant).await?;
        let expected = Expected { issuer, client, nonce: &nonce, now: now().wall };
        let verified = id_token::verify(&tokens.id_token, &provider.keys().await?, &expected);
        let claims = verified.map_err(|why| format!("the ID token {why}"))?;

        // Many providers keep the ID token small, and say the rest when asked.
        // An address and the word that it is verified count only if they come from one place.
        let lacks = |name: &str| claim(&claims, name).is_null();
        let has = |name: &str| !(lacks(name) || name == "email" && lacks("email_verified"));
        let is_whole = has(name_claim) && has(roles_claim);
        let more = if is_whole { None } else { provider.user_info(&tokens).await? };
        if more.as_ref().is_some_and(|more| more["sub"] != claims["sub"]) {
            return Err("the provider's user information is about someone else".into());
        }
        let source = |name| more.as_ref().filter(|_| !has(name)).unwrap_or(&claims);
        let name = self::name(source(name_claim), name_claim)?;
        let groups = texts(claim(source(roles_claim), roles_claim)).into_iter().map(String::from);
        let is_known = |group: &String| self.settings.roles.values().any(|of| of.contains(group));
        let groups = Vec::from_iter(groups.filter(is_known));
        if groups.is_empty() {
            return Err(format!("nothing in the `{roles_claim}` of {name} gives a role here"));
        }
        Ok(Identity { name, groups })
    }
}

pub(crate) fn roles(settings: &Oidc, groups: &[String]) -> impl Iterator<Item = Role> {
    let held = settings.roles.iter().filter(|(_, of)| of.iter().any(|one| groups.contains(one)));
    held.filter_map(|(role, _)| role.parse().ok())
}

fn name(claims: &Value, name_claim: &str) -> Result<String, String> {
    let name = claim(claims, name_claim).as_str().unwrap_or_default();
    let verified = &claims["email_verified"];
    if name.trim().is_empty() {
        Err(format!("the provider gave no `{name_claim}`"))
    } else if name.len() > LONGEST_NAME || name.chars().any(text::is_deceptive) {
        Err(format!("the provider's `{name_claim}` is too long, or hides characters"))
    } else if name_claim == "email" && verified != true && verified != "true" {
        Err(format!("the provider has not verified the address {name}"))
    } else {
        Ok(name.into())
    }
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

fn sha256(text: &str) -> String {
    URL_SAFE_NO_PAD.encode(digest(&SHA256, text.as_bytes()))
}
