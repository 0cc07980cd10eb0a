//! What a trigger would start, for a sample of what is sent to it.

use std::path::{Path, PathBuf};

use runbooks_catalog::registry::{Examined, Kind, Ready, Registry, Target, Unattended};
use runbooks_catalog::{files, registry};
use runbooks_record::alert::Alert;
use runbooks_record::runner::TriggerKind;
use runbooks_record::trigger::{Sent, Trigger};
use runbooks_record::{Code, Problem, text};
use runbooks_runtime::{Follower, Grounds, Launch};
use runbooks_store::now;
use runbooks_supervisor::preflight::Preflight;
use runbooks_supervisor::{Asked, Triggered};
use serde_json::json;

use crate::cli::{Format, RunRequest, Wanted};
use crate::commands::load::Refused;
use crate::commands::open_runs;
use crate::failure::{Exit, Failure};
use crate::ui;
use crate::ui::{Page, Tone};

/// One occasion for a run.
struct Case {
    alert: Option<Alert>,
    params: Result<Vec<(String, String)>, Problem>,
}

/// The tree and the name, for a trigger's file or for its name in `--catalog`.
pub(super) fn named(wanted: &Wanted) -> Option<(PathBuf, String)> {
    if let Some(Target { root, kind: Kind::Trigger, name: Some(name) }) =
        Target::of(Path::new(&wanted.reference))
    {
        return Some((root, name));
    }
    let (root, name) = (
        Path::new(wanted.catalogs.catalog.as_deref().unwrap_or(".")),
        wanted.reference.trim_start_matches("triggers/"),
    );
    (registry::kind_of(root, name) == Some(Kind::Trigger)).then(|| (root.into(), name.into()))
}

pub(super) fn plan(
    root: &Path,
    name: &str,
    request: &RunRequest,
    payload: Option<&Path>,
    format: Format,
) -> Result<Exit, Failure> {
    let runs = open_runs(&request.terms.store).map_err(Failure::refused)?;
    let grounds = Grounds::read(runs.home()).map_err(|why| Failure::from(why).refused())?;
    let Examined { ready, status, .. } =
        Registry::new(root, &mut grounds.client(runs.home(), root)?).examine(Kind::Trigger, name);
    let Some(Ready::Trigger(Unattended { trigger, entry, warnings, .. })) = ready else {
        ui::summary::print(&Refused(status.refusals).report(request, None), format);
        return Ok(Exit::Refused);
    };
    let (policy, kind) = (&grounds.policy, trigger.kind());
    let mut plans = Vec::new();
    for Case { alert, params } in cases(&trigger, payload).map_err(Failure::refused)? {
        let planned = params.map(|params| {
            let offered = runs.offered(policy, &trigger.runbook.reference, Some(name));
            let launch = Launch {
                trigger: Some(Triggered { kind, payload: None }),
                asked: Asked { alert: alert.clone(), caller: None, offered: offered.clone().ok() },
                catalog: Some(root),
                params: &params,
                warnings: warnings.clone(),
                ..Launch::new(&entry, kind.to_string(), Follower::Person)
            };
            let mut preflight = runs.preflight(policy, launch)?;
            let deaf = (kind == TriggerKind::Alert && policy.service.alerts.is_none()).then(|| {
                Code::Policy.because(
                    "the service takes no alerts",
                    "name a secret under `alerts` in the policy's `service`",
                )
            });
            let secret = trigger
                .webhook
                .as_ref()
                .map(|it| &it.secret)
                .filter(|it| !policy.secrets.contains_key(*it));
            let unknown = secret.map(|name| {
                Code::Policy.because(
                    format!("the policy defines no secret `{name}`"),
                    "add it under `secrets` there",
                )
            });
            preflight.object_first(offered.err().into_iter().chain(deaf).chain(unknown).collect());
            Ok::<_, Failure>(preflight)
        });
        plans.push((
            alert,
            match planned {
                Ok(preflight) => Ok(preflight?),
                Err(why) => Err(why),
            },
        ));
    }
    if format.json {
        print_json(&trigger, &plans)
    } else {
        print_text(&trigger, &plans)
    }
    let refusals = Vec::from_iter(plans.iter().map(|(_, planned)| refusals(planned)));
    let would_start = refusals.iter().any(|it| it.is_empty())
        && refusals.concat().iter().all(|it| it.code == Code::Trigger);
    Ok(if would_start { Exit::Success } else { Exit::Refused })
}

fn cases(trigger: &Trigger, payload: Option<&Path>) -> Result<Vec<Case>, Failure> {
    let Some(bytes) = payload.map(files::read).transpose()? else {
        return match trigger.sent_params().next() {
            None => Ok(vec![Case { alert: None, params: Ok(trigger.fixed_params()) }]),
            Some(name) => Err(Failure::usage(
                format!("`{name}` comes from what is sent to this trigger"),
                "add `--payload FILE`, with a sample of that",
            )),
        };
    };
    let case = |alert: Alert| {
        let mismatch = trigger.alert.as_ref().and_then(|selector| selector.mismatch(&alert));
        let params = match mismatch.or(alert.resolved_at.map(|_| "it has resolved".into())) {
            Some(why) => Err(Code::Trigger.because(why, "")),
            None => alert.check_size().and_then(|()| trigger.fill(Sent::Alert(&alert))),
        };
        Case { alert: Some(alert), params }
    };
    match trigger.kind() {
        TriggerKind::Alert => {
            Ok(Alert::read_all(&bytes, now().wall)?.into_iter().map(case).collect())
        }
        TriggerKind::Webhook => {
            Ok(vec![Case { alert: None, params: trigger.fill_from(&text::decode(&bytes)?) }])
        }
        _ => Err(Failure::usage("nothing is sent to a schedule", "leave `--payload` out")),
    }
}

type Planned = Result<Preflight, Problem>;

fn refusals(planned: &Planned) -> &[Problem] {
    planned.as_ref().map_or_else(std::slice::from_ref, Preflight::obstacles)
}

fn print_json(trigger: &Trigger, plans: &[(Option<Alert>, Planned)]) {
    let each = plans.iter().map(|(alert, planned)| {
        json!({"alert": alert, "starts": refusals(planned).is_empty(), "refusals": refusals(planned), "plan": planned.as_ref().ok().map(super::as_json)})
    });
    ui::print_json(
        &json!({"trigger": trigger.name, "ref": trigger.runbook.reference, "runs": Vec::from_iter(each)}),
    );
}

/// The first that would start is shown in full.
fn print_text(trigger: &Trigger, plans: &[(Option<Alert>, Planned)]) {
    let mut page = Page::stdout();
    let preflights = || plans.iter().filter_map(|(_, planned)| planned.as_ref().ok());
    if let Some(first) = preflights().find(|it| it.obstacles().is_empty()).or(preflights().next()) {
        ui::step::heading(&mut page, first.draft(), "plan");
        if let Some(pool) = first.draft().asked.offered.as_ref().and_then(|it| it.pool.as_ref()) {
            page.field(
                "pool",
                &format!(
                    "{pool}; its nodes make their own preflight, and this one is of this machine"
                ),
            );
        }
        let next = trigger.schedule.as_ref().and_then(|schedule| schedule.next_after(now().wall));
        next.into_iter()
            .for_each(|at| page.field("next", &ui::local(at).strftime("%F %T %Z").to_string()));
        ui::outline::steps(&mut page, first.record(), Some(first));
    }
    for (alert, planned) in plans {
        let it = alert.as_ref().map_or(format!("The {}", trigger.kind()), Alert::line);
        page.blank().span(Tone::Strong, &it).end();
        match planned {
            Ok(preflight) if preflight.obstacles().is_empty() => {
                let params = preflight.draft().params.iter().map(|(name, value)| {
                    format!(" {name}={}", text::shell_word(&value.to_string()))
                });
                page.span(Tone::Good, "would start")
                    .span(
                        Tone::Plain,
                        &format!(" {}{}", trigger.runbook.reference, String::from_iter(params)),
                    )
                    .end();
            }
            Err(why) if why.code == Code::Trigger => page
                .span(Tone::Caution, "would start nothing: ")
                .span(Tone::Plain, &why.message)
                .end(),
            refused => ui::summary::obstacles(&mut page, "would be refused", refusals(refused)),
        }
    }
    page.blank()
        .span(
            Tone::Plain,
            if plans.is_empty() { "The payload holds no alert." } else { "Nothing was run." },
        )
        .end();
    page.print();
}
