//! The target of a whole command: that of each program that it starts, each time that it does.

use std::collections::BTreeMap;

use runbooks_command::{Knowledge, Launch, Launches, Scope, hole, is_known, unknown};
use runbooks_record::{Action, Invocation as Written, Step, file_name};
use runbooks_supervisor::{Call, Command, RunEnvironment};

use super::working_directory;
use crate::target::{self, Invocation, Target, UNKNOWN, WITHHELD};
use crate::variables;

/// What stands for the item in the one call that is shown for a list.
const ITEM: &str = "${{ item }}";
/// The target is worked out again before each item, so that of a longer list stays unknown.
const MOST_ITEMS: usize = 64;

/// The distinct targets of each program, in the order of its calls.
#[derive(Default)]
struct Targets(BTreeMap<String, Vec<Target>>);

/// The host, and for each program what it would act on, as `psql.database` and the like. A second
/// target of one program is `psql #2.database`.
pub(crate) fn target(place: &RunEnvironment, step: &Step, call: Option<&Call>) -> Target {
    of_items(place, step, call, &[ITEM.into()])
}

pub(super) fn of_list(
    place: &RunEnvironment,
    step: &Step,
    call: &Call,
    items: &[String],
) -> Target {
    let may_be_flags = |item: &String| item.split_whitespace().any(|word| word.starts_with('-'));
    let any = if items.iter().any(may_be_flags) { unknown() } else { hole(0) };
    let shared = of_items(place, step, Some(call), &[any]);
    match items.len() <= MOST_ITEMS && shared.values().any(|value| value.contains(UNKNOWN)) {
        true => of_items(place, step, Some(call), items),
        false => shared,
    }
}

fn of_items(place: &RunEnvironment, step: &Step, call: Option<&Call>, items: &[String]) -> Target {
    let Some(call) = call else { return of_inner_writes(place, step) };
    if let Command::Tool { name, .. } = &call.command {
        return Target::from([of_system(place, &name.system)]);
    }
    let (mut targets, mut hosts) = (Targets::default(), Vec::new());
    for item in items {
        let call = with_item(call, item);
        let host = call.host.as_deref().unwrap_or(&place.host);
        let host = if is_known(host) { host } else { UNKNOWN }.to_owned();
        hosts.extend((!hosts.contains(&host)).then_some(host));
        targets.add_call(place, step, &call);
    }
    let mut all = Target::from([("host".into(), hosts.join(", "))]);
    for (program, targets) in targets.0 {
        for (number, target) in (1..).zip(targets) {
            let name = if number == 1 { program.clone() } else { format!("{program} #{number}") };
            all.extend(target.into_iter().map(|(key, value)| (format!("{name}.{key}"), value)));
        }
    }
    all
}

fn of_system(place: &RunEnvironment, name: &str) -> (String, String) {
    let unknown = || "unknown, since the agent's own `runbooks mcp` makes the call".into();
    (name.into(), place.system(name).map_or_else(unknown, |system| system.target()))
}

/// The commands of a block or a used runbook have no values yet, so only what no flag steers is known.
fn of_inner_writes(place: &RunEnvironment, step: &Step) -> Target {
    let inside = step.inner().map(|inner| inner.all_steps()).unwrap_or_default();
    let writes = inside
        .iter()
        .map(|(_, step)| step)
        .filter(|it| it.writes() && it.action.is_command() && !it.is_undo);
    let mut all = Target::new();
    for step in writes {
        if let Some(tool) = step.tool() {
            all.extend([of_system(place, &tool.name.system)]);
        } else if step.host.is_some() {
            all.insert("host".into(), UNKNOWN.into());
        } else {
            all.entry("host".into()).or_insert_with(|| place.host.clone());
            for (name, program) in step.programs().filter_map(|it| place.programs.get_key_value(it))
            {
                let usual =
                    variables::for_risk(&program.targets, step.risk()).into_iter().flatten();
                let settings = usual.filter(|(key, _)| *key != target::usual::WHOLE);
                all.extend(
                    settings.map(|(key, it)| {
                        (format!("{}.{key}", file_name(name)), target::doubted(it))
                    }),
                );
            }
        }
    }
    if all.is_empty() { Target::from([("host".into(), place.host.clone())]) } else { all }
}

/// A call with no secret in it, and with `item` in the place of the item.
fn with_item(call: &Call, item: &str) -> Call {
    let mut filled = call.clone();
    (filled.env, filled.stdin) = call.reveal(&|_| WITHHELD.into());
    let words = match &mut filled.command {
        Command::Run(words) | Command::Script(words) => &mut words[..],
        Command::Shell(_) | Command::Tool { .. } => &mut [],
    };
    let others = filled.stdin.iter_mut().chain(&mut filled.cwd).chain(&mut filled.host);
    for text in words.iter_mut().chain(filled.env.values_mut()).chain(others) {
        *text = text.replace(ITEM, item);
    }
    filled
}

impl Targets {
    fn add_call(&mut self, place: &RunEnvironment, step: &Step, call: &Call) {
        let (env, cwd) = (&environment(place, step, call), &working_directory(place, call));
        let is_agents = matches!(step.action, Action::Agent(_));
        let launches = launches(step, call, env);
        for Launch { program, args, stdin, scope, is_elsewhere } in &launches.seen {
            let mut scope = scope.clone();
            if call.host.is_some() && !scope.is_foreign {
                scope = Scope {
                    set: env.clone().into_iter().chain(scope.set).collect(),
                    is_foreign: true,
                };
            }
            if !is_known(&cwd.to_string_lossy()) {
                scope.set.insert("PWD".into(), unknown());
            }
            let (rewritten, stdin) = (&target::rewritten(program, &launches), stdin.as_deref());
            let call = Invocation { env, cwd, scope: &scope, rewritten, args, stdin };
            let mut found = target::of(program, &call).unwrap_or_else(|| match is_elsewhere {
                true => Target::new(),
                false => target::variables(&variables_of(program, place), &call),
            });
            let has_url = args.iter().any(|arg| arg.starts_with("http"));
            if matches!(&**program, "curl" | "wget")
                && !has_url
                && !args.iter().all(|arg| is_known(arg))
            {
                found.insert("url".into(), UNKNOWN.into());
            }
            if *is_elsewhere && !found.is_empty() {
                found.insert("from".into(), "another host or a container".into());
            } else if is_agents && !found.is_empty() {
                found.insert("unless".into(), "the agent's own shell has other variables".into());
            }
            self.add(program, found);
        }
        // What cannot be read may call any program of the step, and in any way.
        for name in step.programs().map(file_name).filter(|_| launches.is_partial) {
            let usual = target::usual::of(name, env, cwd).unwrap_or_else(|| {
                let is_seen = launches.seen.iter().any(|launch| launch.program == name);
                let wanted = if is_seen { Vec::new() } else { variables_of(name, place) };
                let (scope, rewritten) = (&Scope::default(), &[]);
                target::variables(
                    &wanted,
                    &Invocation { env, cwd, scope, rewritten, args: &[], stdin: None },
                )
            });
            self.add(
                name,
                usual.into_iter().map(|(key, it)| (key, target::doubted(&it))).collect(),
            );
        }
    }

    fn add(&mut self, program: &str, target: Target) {
        if !target.is_empty() {
            let known = self.0.entry(program.into()).or_default();
            known.extend((!known.contains(&target)).then_some(target));
        }
    }
}

/// Those that choose its target: by the tables, or by the policy that the run began with.
fn variables_of(program: &str, place: &RunEnvironment) -> Vec<String> {
    let declared = place.programs.iter().filter(|(name, _)| file_name(name) == program);
    let recorded = declared.flat_map(|(_, program)| program.env.keys().cloned());
    recorded.chain(Knowledge::default().variables(program)).collect()
}

/// The variables that the command starts with, as they are recorded.
fn environment(place: &RunEnvironment, step: &Step, call: &Call) -> BTreeMap<String, String> {
    if call.host.is_some() {
        return call.env.clone();
    }
    let [under, over] = variables::layers(place, step);
    let for_any = place.passed.iter().filter(|_| step.declares_exec_any());
    let mut env = BTreeMap::from_iter(
        for_any.chain(under).map(|(name, it)| (name.clone(), it.shown().into())),
    );
    env.extend(call.env.clone());
    env.extend(over.into_iter().map(|(name, it)| (name.clone(), it.shown().into())));
    env
}

fn launches(step: &Step, call: &Call, env: &BTreeMap<String, String>) -> Launches {
    let written = match &call.command {
        Command::Run(argv) => Written::Argv(argv),
        Command::Shell(script) => Written::Script(script),
        Command::Script(words) => Written::File(words),
        Command::Tool { .. } => return Launches::default(),
    };
    // A value that is not known to be plain must not come back as the value of a flag.
    let value = |name: &String, value: &String| {
        let is_shown =
            call.env.get(name) == Some(value) || runbooks_command::is_plain_variable(name);
        if is_shown && !value.contains(WITHHELD) { value.clone() } else { unknown() }
    };
    let env = env.iter().map(|(name, it)| (name.clone(), value(name, it))).collect();
    let stdin = call.stdin.as_deref().unwrap_or_default();
    written.analyse(step, &Knowledge::keeping_launches(), Some(stdin), &env).launches
}
