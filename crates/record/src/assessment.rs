//! What analysis makes of a step's command, in the record's own terms.

use std::collections::{BTreeMap, BTreeSet};

use runbooks_command::{Analysis, Interpreter, Knowledge, Trace, hole};
use serde::{Deserialize, Serialize};

use crate::tools::System;
use crate::{
    Action, Allowlist, Capability, Grant, Name, Part, Problem, Risk, Step, Template, ToolName,
    ToolUse, Verdict, did_you_mean, file_name,
};

/// A command with its values, or holes for them, filled in.
pub enum Invocation<'a> {
    Argv(&'a [String]),
    Script(&'a str),
    /// An embedded file's name and its arguments.
    File(&'a [String]),
}

/// Journalled with each dispatch, so that a replay does not depend on what a later version knows.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Assessment {
    pub capabilities: BTreeSet<Capability>,
    /// The highest risk that is known, and what has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub write: Option<(Risk, String)>,
    /// What could not be judged.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unknown: Vec<String>,
    /// It may use programs or verbs that are not listed.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub opaque: bool,
    /// For a Gateway call: how many of them a run may make in its scope.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_calls: Option<u32>,
}

impl From<runbooks_command::Risk> for Risk {
    fn from(risk: runbooks_command::Risk) -> Self {
        match risk {
            runbooks_command::Risk::ReadOnly => Self::ReadOnly,
            runbooks_command::Risk::Reversible => Self::Reversible,
            runbooks_command::Risk::Destructive => Self::Destructive,
            runbooks_command::Risk::Irreversible => Self::Irreversible,
        }
    }
}

impl Invocation<'_> {
    pub fn analyse(
        &self,
        step: &Step,
        knowledge: &Knowledge,
        stdin: Option<&str>,
        env: &BTreeMap<String, String>,
    ) -> Analysis {
        let mut analysis = match self {
            Self::Argv(argv) => knowledge.argv(argv, stdin, env),
            Self::Script(script) => knowledge.script(script, stdin, env),
            Self::File(words) => {
                let script = step.script().unwrap_or_default();
                match Interpreter::of(script) {
                    Some(interpreter) if !interpreter.is_shell() => {
                        let start = [interpreter.program]
                            .into_iter()
                            .chain(interpreter.flags)
                            .map(String::from);
                        knowledge.argv(
                            &Vec::from_iter(start.chain(words.iter().cloned())),
                            stdin,
                            env,
                        )
                    }
                    _ => knowledge.file(script, words.get(1..).unwrap_or_default(), stdin, env),
                }
            }
        };
        // The embedded files that it reads or starts are the step's own text too.
        let mut unread = Vec::from_iter(step.embedded.iter());
        while let Some(at) = unread.iter().position(|(name, _)| is_reached(name, &analysis)) {
            let (name, script) = unread.swap_remove(at);
            analysis.absorb(match Interpreter::of(script) {
                Some(other) if !other.is_shell() => {
                    knowledge.argv(&[other.program.into(), name.clone()], None, env)
                }
                _ => knowledge.script(script, None, env),
            });
        }
        analysis
    }
}

/// Whether the embedded file `name` may be one that is read or started from some computed folder.
fn is_reached(name: &str, analysis: &Analysis) -> bool {
    let mut paths = analysis.trace.scripts.iter().chain(&analysis.trace.starts);
    paths.any(|path| {
        path.rsplit_once('/').is_some_and(|(folder, file)| {
            file == file_name(name)
                && (folder.contains('*')
                    || folder.contains("/files/")
                    || folder.contains("/runbooks-"))
        })
    })
}

impl Assessment {
    pub fn of(
        analysis: &Analysis,
        program: &Invocation<'_>,
        step: &Step,
        host: Option<&str>,
    ) -> Self {
        const MOST_REASONS: usize = 5;
        let mut capabilities: BTreeSet<Capability> =
            analysis.capabilities().iter().filter_map(|name| Capability::nearest(name)).collect();
        // `/usr/bin/psql` is `psql`, unless it is the step's program or is declared by that path.
        let own = if let Invocation::Argv(argv) = program { argv.first() } else { None };
        let is_declared = |path: &String| {
            step.capabilities.iter().any(|declared| declared.program() == Some(path))
        };
        for path in analysis
            .trace
            .starts
            .iter()
            .filter(|path| path.starts_with('/') && (own == Some(path) || is_declared(path)))
        {
            let spelled = |found: Capability| {
                found
                    .at_path(path)
                    .filter(|_| found.program() == Some(file_name(path)))
                    .unwrap_or(found)
            };
            capabilities = capabilities.into_iter().map(spelled).collect();
        }
        if let Invocation::Argv(argv) = program {
            // The program itself always counts. Where its grammar is not known, a verb that the
            // step declares is taken at its word if the command starts with exactly that.
            let own = argv.first().and_then(|name| Capability::nearest(&format!("cli:{name}")));
            if !capabilities.iter().any(|known| known.program() == argv.first().map(String::as_str))
            {
                capabilities.extend(own);
            }
            if let Some(spelled) =
                step.capabilities.iter().filter(|declared| declared.admits(argv)).max()
                && analysis.effects.len() <= 1
            {
                let narrow =
                    |found: Capability| if found.covers(spelled) { spelled.clone() } else { found };
                capabilities = capabilities.into_iter().map(narrow).collect();
            }
        }
        capabilities.extend(host.and_then(Capability::of_host));
        let writes =
            analysis.effects.iter().filter_map(|effect| Some((Risk::from(effect.risk?), effect)));
        let worst = writes.filter(|(risk, _)| *risk > Risk::ReadOnly).max_by_key(|(risk, _)| *risk);
        // Such as ssh to a host that is computed: no list of capabilities could be checked against it.
        let unnamed =
            analysis.capabilities().into_iter().filter(|name| Capability::nearest(name).is_none());
        let unnamed = unnamed.map(|name| {
            format!("it needs `{}`, which no step can declare", crate::text::excerpt(&name))
        });
        let unknown = analysis
            .effects
            .iter()
            .filter(|effect| effect.risk.is_none())
            .map(describe)
            .chain(unnamed);
        Self {
            capabilities,
            write: worst.map(|(risk, effect)| (risk, describe(effect))),
            unknown: BTreeSet::from_iter(unknown).into_iter().take(MOST_REASONS).collect(),
            opaque: analysis.opaque,
            max_calls: None,
        }
    }

    /// What the command needs and the step does not declare.
    pub fn undeclared<'a>(&'a self, step: &'a Step) -> impl Iterator<Item = &'a Capability> {
        let has_any = step.declares_exec_any();
        let needed =
            self.capabilities.iter().filter(move |needed| !(has_any && needed.program().is_some()));
        needed.filter(|needed| !step.capabilities.iter().any(|declared| declared.covers(needed)))
    }

    pub fn understated(&self, step: &Step) -> Option<&(Risk, String)> {
        self.write.as_ref().filter(|(risk, _)| *risk > step.risk())
    }

    /// What a command that cannot be read may use. A step with `host` connects only there.
    fn within_reach<'a>(&self, step: &'a Step) -> impl Iterator<Item = &'a Capability> {
        step.capabilities
            .iter()
            .filter(|declared| self.opaque && !(step.host.is_some() && declared.is_pattern()))
    }

    /// A host that the command may reach, which the step's pattern admits and the operator does not.
    pub fn unallowed_host<'a>(
        &'a self,
        step: &'a Step,
        allowlist: &Allowlist,
    ) -> Option<&'a Capability> {
        let mut hosts = self
            .capabilities
            .iter()
            .chain(self.within_reach(step))
            .filter(|it| it.host().is_some());
        hosts.find(|host| !allowlist.allows_all_of(host))
    }

    /// A deny that the command runs into. The kernel knows programs and not verbs, so a command
    /// that cannot be read may use any verb of the programs that its step lets it start.
    pub fn denied<'a>(&self, step: &Step, allowlist: &'a Allowlist) -> Option<&'a Grant> {
        let own = match &step.action {
            Action::Run(argv) => argv.first().and_then(Template::literal),
            _ => None,
        };
        let within_reach = self.within_reach(step).map(|declared| {
            let other = declared.program().filter(|program| Some(*program) != own);
            let whole = other.and_then(|program| format!("cli:{program}").parse().ok());
            whole.unwrap_or_else(|| declared.clone())
        });
        let mut possible = self.capabilities.iter().cloned().chain(within_reach);
        possible.find_map(|capability| allowlist.denies_any_of(&capability))
    }

    /// Why the command may not run as this step, if it may not.
    pub fn excess(&self, step: &Step, allowlist: &Allowlist) -> Option<String> {
        if let Some(needed) = self.undeclared(step).next() {
            Some(format!("it needs `{needed}`, which the step does not declare"))
        } else if let Some(deny) = self.denied(step, allowlist) {
            Some(format!("the policy denies `{deny}`"))
        } else if let Some(needed) = step
            .capabilities
            .iter()
            .find(|c| allowlist.judge(c) != Verdict::Allowed)
            .or_else(|| self.unallowed_host(step, allowlist))
        {
            Some(format!("`{needed}` is not allowed"))
        } else {
            let (risk, why) = self.understated(step)?;
            Some(format!("it is {risk} ({why}), and the step declares {}", step.risk()))
        }
    }

    pub fn warning(&self, step: &Step) -> Option<String> {
        let is_moot = self.unknown.is_empty() || step.risk() == Risk::Irreversible;
        (!is_moot).then(|| {
            format!(
                "its risk is only declared, since analysis cannot tell: {}",
                self.unknown.join("; ")
            )
        })
    }
}

/// An effect in words, with its command.
pub fn describe(effect: &runbooks_command::Effect) -> String {
    let words: Vec<&str> = effect.program.iter().chain(&effect.verbs).map(String::as_str).collect();
    match &words[..] {
        [] => effect.reason.clone(),
        words => format!("`{}` {}", crate::text::excerpt(&words.join(" ")), effect.reason),
    }
}

/// A step as it is written, analysed with a hole for each value.
pub struct Draft<'a> {
    pub assessment: Assessment,
    /// The values that stand for a program or a verb.
    pub as_verb: Vec<&'a Name>,
    /// The values that another parser will read.
    pub parsed: Vec<&'a Name>,
    pub analysis: Analysis,
}

impl Step {
    /// Why the step may not declare `cli:sudo` or its like, if none of `traces` shows it in use.
    pub fn unused_privilege<'t>(
        &self,
        traces: impl IntoIterator<Item = &'t Trace>,
    ) -> Option<Problem> {
        let program = self.raises_privilege().filter(|_| !self.declares_exec_any())?;
        let mut words =
            traces.into_iter().flat_map(|trace| trace.starts.iter().chain(&trace.words));
        (!words.any(|word| file_name(word) == program)).then(|| {
            Problem::new(
                format!("`{}` declares `cli:{program}`, and never uses it", self.id),
                format!("to let it start any program, write `exec:any` instead; write both if such a program runs {program}"),
            )
        })
    }

    pub fn analyse(&self, knowledge: &Knowledge) -> Option<Draft<'_>> {
        let mut names = Vec::new();
        let stdin = self.stdin.as_ref().map(|stdin| with_holes(stdin, &mut names));
        let env = self
            .env
            .iter()
            .map(|(name, value)| (name.clone(), with_holes(value, &mut names)))
            .collect();
        let argv: Vec<String>;
        let program = match &self.action {
            Action::Run(words) if !words.is_empty() => {
                argv = words.iter().map(|word| with_holes(word, &mut names)).collect();
                Invocation::Argv(&argv)
            }
            Action::Script(words) if self.script().is_some() => {
                argv = words.iter().map(|word| with_holes(word, &mut names)).collect();
                Invocation::File(&argv)
            }
            Action::Shell(script) => Invocation::Script(script),
            _ => return None,
        };
        let analysis = program.analyse(self, knowledge, stdin.as_deref(), &env);
        let named =
            |holes: &BTreeSet<usize>| holes.iter().filter_map(|&n| names.get(n).copied()).collect();
        Some(Draft {
            assessment: Assessment::of(
                &analysis,
                &program,
                self,
                self.host.as_ref().and_then(Template::literal),
            ),
            as_verb: named(&analysis.holes_as_verb),
            parsed: named(&analysis.holes_parsed),
            analysis,
        })
    }
}

fn with_holes<'a>(template: &'a Template, names: &mut Vec<&'a Name>) -> String {
    let parts = template.parts().iter().map(|part| match part {
        Part::Text(text) => text.clone(),
        Part::Value(name) => {
            names.push(name);
            hole(names.len() - 1)
        }
    });
    parts.collect()
}

impl ToolUse {
    /// The scope and the risk that the system's definition gives the tool.
    pub fn assess(&self, system: &System) -> Result<Assessment, Problem> {
        let ToolName { tool, .. } = &self.name;
        let Some((name, scope)) = system.scope_of(tool) else {
            let known = system.scopes.values().flat_map(|scope| &scope.tools);
            let fix = did_you_mean(tool, known.map(String::as_str))
                .unwrap_or_else(|| format!("add it to a scope in tools/{}.json", system.name));
            return Err(Problem::new(format!("`{}` has no tool `{tool}`", system.name), fix));
        };
        if let Some(runbook) = system.runbooks().and_then(|all| all.get(tool)) {
            let fix = format!("write `use: {}` in place of `tool`", runbook.reference);
            return Err(Problem::new(
                format!("`{}` is a runbook, which only an agent calls", self.name),
                fix,
            ));
        }
        Ok(Assessment {
            capabilities: [format!("gateway:{}.{name}", system.name).parse()?].into(),
            write: (scope.risk > Risk::ReadOnly)
                .then(|| (scope.risk, format!("`{}` writes", self.name))),
            max_calls: scope.max_calls,
            ..Assessment::default()
        })
    }
}
