//! Signing in with OpenID Connect: the authorization code flow, with PKCE.

mod claims;
mod provider;
mod web;

use claims::Claims;
use openidconnect::{CsrfToken, Nonce, PkceCodeVerifier};
use provider::Provider;
pub(crate) use provider::objection;
use runbooks_record::Digest;
use runbooks_record::policy::{Offer, Oidc};
use runbooks_store::Role;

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
    /// Those values of the roles claims that the policy knows.
    pub(crate) groups: Vec<String>,
}

impl Attempt<'_> {
    pub(crate) fn state(&self) -> String {
        self.derive("state")
    }

    fn nonce(&self) -> Nonce {
        Nonce::new(self.derive("nonce"))
    }

    fn verifier(&self) -> PkceCodeVerifier {
        PkceCodeVerifier::new(self.derive("verifier"))
    }

    fn derive(&self, purpose: &str) -> String {
        Digest::of(format!("runbooks oidc {purpose} {}", self.seed)).hex()
    }

    /// Where to send the browser.
    pub(crate) async fn begin(&self) -> Result<String, String> {
        let provider = Provider::discover(self.settings, &self.redirect_uri, None).await?;
        provider.sign_in_page(CsrfToken::new(self.state()), self.nonce(), &self.verifier())
    }

    /// Exchanges the code that the browser brought back.
    pub(crate) async fn finish(
        &self,
        code: &str,
        secret: Option<&str>,
        offers: &[Offer],
    ) -> Result<Identity, String> {
        let provider = Provider::discover(self.settings, &self.redirect_uri, secret).await?;
        let tokens = provider.redeem(code, self.verifier(), &self.nonce()).await?;
        let mut claims = Claims::new(self.settings, tokens.id.clone());
        // Many providers keep the ID token small, and say the rest when asked.
        let mut unanswered = String::new();
        if !claims.is_whole() {
            match provider.user_info(&tokens).await {
                Ok(more) => claims.add(more),
                Err(why) => unanswered = format!(" (and {why})"),
            }
            // Keycloak puts roles only there.
            claims.add(provider.access_claims(&tokens));
        }
        claims.identity(offers).map_err(|why| why + &unanswered)
    }
}

pub(crate) fn roles(settings: &Oidc, groups: &[String]) -> impl Iterator<Item = Role> {
    let held = settings.roles.iter().filter(|(_, of)| of.iter().any(|one| groups.contains(one)));
    held.filter_map(|(role, _)| role.parse().ok())
}
