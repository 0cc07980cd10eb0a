//! `token create`, `token list` and `token revoke`.

use runbooks_record::Code;
use runbooks_store::{Token, now};
use serde_json::json;

use crate::cli::TokenCommand;
use crate::failure::{Exit, Failure};
use crate::ui::{self, Page, Tone};

pub(super) fn token(command: TokenCommand) -> Result<Exit, Failure> {
    match command {
        TokenCommand::Create { name, roles, expires, store, format } => {
            let (runs, roles) = (super::open_runs(&store)?, roles.into_iter().collect());
            let expires_at = expires.map(|life| now().wall + life.length());
            let (token, text) = runs.store().create_token(name, roles, expires_at)?;
            if format.json {
                let mut made = json!(token);
                made["token"] = text.into();
                ui::print_json(&made);
            } else {
                let note =
                    format!("Token {} is {}'s. It is shown only this once:", token.id, token.name);
                Page::stderr().span(Tone::Faint, &note).blank().print();
                ui::print_raw(&format!("{text}\n"));
            }
        }
        TokenCommand::List { store, format } => {
            let tokens = super::open_runs(&store)?.store().tokens()?;
            if format.json { ui::print_json(&tokens) } else { table(&tokens) }
        }
        TokenCommand::Revoke { which, store, format } => {
            let revoked = super::open_runs(&store)?.store().revoke_tokens(&which)?;
            if revoked.is_empty() {
                // It is not quoted, since it may be a token itself.
                let message = "no token that is still to be revoked has that id or name";
                return Err(Failure::new(Code::Token, message, "see `runbooks token list`"));
            } else if format.json {
                ui::print_json(&json!({"revoked": revoked}));
            } else {
                let ids = format!(" {}.", revoked.join(", "));
                Page::stdout()
                    .span(Tone::Strong, "Revoked")
                    .span(Tone::Plain, &ids)
                    .blank()
                    .print();
            }
        }
    }
    Ok(Exit::Success)
}

fn table(tokens: &[Token]) {
    let mut page = Page::stdout();
    if tokens.is_empty() {
        return page.span(Tone::Plain, "There are no tokens yet.").blank().print();
    }
    page.span(Tone::Faint, &format!("{:10}  {:20}  {:16}  NAME", "ID", "ROLES", "EXPIRES")).end();
    for token in tokens {
        let roles = token.roles.iter().map(|role| role.word()).collect::<Vec<_>>().join(",");
        let (tone, end) = match (token.revoked_at, token.expires_at) {
            (Some(_), _) => (Tone::Faint, "revoked".into()),
            (_, Some(at)) if at <= now().wall => (Tone::Faint, "expired".into()),
            (_, Some(at)) => (Tone::Plain, ui::local(at).strftime("%F %R").to_string()),
            (_, None) => (Tone::Plain, "never".into()),
        };
        page.span(tone, &format!("{}  {roles:20}  {end:16}  {}", token.id, token.name)).end();
    }
    page.print();
}
