//! Telling people, through a Slack-compatible webhook, of what needs them.

use std::time::{Duration, Instant};

use runbooks_record::policy::Policy;
use runbooks_record::text;
use runbooks_store::{Error, Notice, NoticeKind, background};
use runbooks_supervisor::{Description, Look, State};
use serde_json::json;
use tracing::{error, info, warn};

use crate::Service;

/// Slack takes one message a second, so notices that are due together share one.
const PACE: Duration = Duration::from_secs(1);
const MOST_IN_A_MESSAGE: i64 = 20;
/// The console has the rest.
const FACT_CHARACTERS: usize = 300;
const PATIENCE: Duration = Duration::from_secs(10);
const MOST_ATTEMPTS: i64 = 8;
const OVERDUE_EVERY: Duration = Duration::from_secs(30);

pub(crate) fn send(service: &Service) {
    let mut looked = None::<Instant>;
    while service.rest(PACE) {
        if looked.is_none_or(|at| at.elapsed() >= OVERDUE_EVERY) {
            looked = Some(Instant::now());
            if let Err(why) = note_overdue(service) {
                error!(error = %why, "cannot look for overdue Runners");
            }
        }
        if let Err(why) = send_due(service) {
            error!(error = %why, "cannot send notices");
        }
    }
}

fn note_overdue(service: &Service) -> Result<(), Error> {
    let (registry, store) = (service.registry(), service.store());
    for (runner, adopted) in store.schedules()? {
        let Some(declared) = registry.runners.get(&runner) else { continue };
        if let Some(since) = service.health(&runner, declared, Some(&adopted))?.overdue_since
            && store.note_overdue(&runner, since)?
        {
            warn!(runner, %since, "Runner overdue");
        }
    }
    Ok(())
}

fn send_due(service: &Service) -> Result<(), Error> {
    let store = service.store();
    if !store.has_due_notices()? {
        return Ok(());
    }
    let policy = service.policy()?;
    let Some(secret) = &policy.service.notices else {
        // Or else they would all arrive on the day that a webhook is set.
        return store.dismiss_notices();
    };
    let notices = store.claim_notices(MOST_IN_A_MESSAGE)?;
    let lines = notices.iter().filter_map(|notice| line(service, &policy, notice).transpose());
    let lines = lines.collect::<Result<Vec<_>, _>>()?;
    let sent = if lines.is_empty() { Ok(()) } else { post(service, &policy, secret, &lines) };
    for notice @ Notice { kind, runner, run, attempts, .. } in &notices {
        let again = (sent.is_err() && *attempts < MOST_ATTEMPTS)
            .then(|| Duration::from_secs(1 << (2 * (attempts - 1))));
        store.close_notice(notice, again)?;
        let kind = kind.word();
        match &sent {
            Ok(()) => info!(kind, runner, run, "notice done"),
            Err(why) if again.is_some() => warn!(kind, runner, run, error = why, "notice not sent"),
            Err(why) => error!(kind, runner, run, error = why, "notice given up on"),
        }
    }
    Ok(())
}

/// Absent if it is no longer true.
fn line(service: &Service, policy: &Policy, notice: &Notice) -> Result<Option<String>, Error> {
    let runner = escape(&notice.runner);
    let link = |path: &str, label: &str| match &policy.service.url {
        Some(url) => format!("<{}/console/{path}|{label}>", escape(url)),
        None => label.into(),
    };
    let Some(run) = &notice.run else {
        let runner = link("runners", &runner);
        if notice.kind == NoticeKind::Alert {
            let recent = service.store().triggers(Some(&notice.runner), None, 100)?;
            let told = recent.into_iter().filter(|it| it.outcome.is_hindrance()).find_map(|it| {
                let (alert, why) =
                    (quoted("alert", &it.alert?), quoted(it.outcome.word(), &it.detail?));
                Some(format!("{runner} has not started a run for an alert.{alert}{why}"))
            });
            return Ok(told);
        }
        if notice.kind == NoticeKind::Broken {
            let declared = service.declared(&notice.runner).filter(|it| it.ready.is_none());
            let why = declared.and_then(|it| it.status.reason.as_deref().map(escape));
            return Ok(why.map(|why| format!("{runner} cannot run, and is refused: {why}.")));
        }
        return Ok(Some(format!("{runner} is overdue: it has not succeeded since it was due.")));
    };
    let ledger = match service.runs.find(run) {
        Err(Error::NoSuchRun(_) | Error::Damaged { .. } | Error::NewerJournal(_)) => {
            return Ok(None);
        }
        found => found?,
    };
    let (now, step) = (ledger.run(), escape(&ledger.run().position()));
    let gate = now.open().filter(|gate| notice.id.ends_with(&gate.digest.to_string()));
    let news = match (notice.kind, now.state(), gate) {
        (NoticeKind::Gate, State::Waiting, Some(gate)) => {
            let until = gate.expires_at.map(|at| at.strftime(" until %F %R UTC").to_string());
            format!("is waiting for a person at step `{step}`{}", until.unwrap_or_default())
        }
        (NoticeKind::Doubt, _, Some(_)) => {
            format!("is in doubt: a person must say what step `{step}` did")
        }
        (NoticeKind::Failure, State::Ended, _) => {
            let why = now.reason().map(|why| format!(" ({})", escape(&why))).unwrap_or_default();
            format!("has ended at step `{step}`: {}{why}", now.outcome())
        }
        (NoticeKind::Failure, State::Interrupted, _) => format!("was interrupted at step `{step}`"),
        _ => return Ok(None),
    };
    let (run, details) =
        (link(&format!("runs/{run}"), &format!("run {run}")), now.describe().map(details));
    let alert = now.start().asked.alert.as_ref().map(|alert| quoted("alert", &alert.line()));
    Ok(Some(format!("{runner}: {run} {news}.{}", details.or(alert).unwrap_or_default())))
}

/// With no output, since a channel has many readers. Each line starts as a quotation, so that no
/// text can pass for a notice of its own.
fn details(description: Description) -> String {
    let facts = description.facts.into_iter().filter(|fact| {
        (!matches!(fact.look, Look::Output | Look::Diff) || fact.label == "it says")
            && !fact.label.is_empty()
    });
    let answers =
        description.answers.into_iter().map(|it| (format!("if {}", it.answer), it.leads_to));
    let lines = facts.map(|fact| (fact.label.to_owned(), fact.text)).chain(answers);
    lines.map(|(label, text)| quoted(&label, &text)).collect()
}

fn quoted(label: &str, words: &str) -> String {
    let lines = Vec::from_iter(words.lines().take(FACT_CHARACTERS)).join(" ⏎ ");
    format!("\n> {}: {}", escape(label), escape(&text::excerpt_of(&lines, FACT_CHARACTERS)))
}

/// These three are all that Slack reads as links and mentions.
fn escape(words: &str) -> String {
    text::escape_line(words).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// The URL is the credential, so no error names it.
fn post(service: &Service, policy: &Policy, secret: &str, lines: &[String]) -> Result<(), String> {
    let (home, env) = (service.runs.home(), service.runs.environment());
    let url = runbooks_runtime::secret(policy, home, env, secret)?;
    let message = json!({"text": lines.join("\n"), "unfurl_links": false}).to_string();
    let request = async {
        let client = runbooks_gateway::web::client().timeout(PATIENCE).build()?;
        let request = client.post(url.trim()).header("content-type", "application/json");
        request.body(message).send().await.map(|response| response.status())
    };
    match background().map_err(|why| why.to_string())?.block_on(request) {
        Ok(status) if status.is_success() => Ok(()),
        Ok(status) => Err(format!("the webhook answered {status}")),
        Err(why) if why.is_builder() => Err(format!("the secret `{secret}` is not a URL")),
        Err(why) if why.is_timeout() => Err("the webhook did not answer in time".into()),
        Err(_) => Err("the webhook could not be reached".into()),
    }
}
