//! Reading the policy's secrets, each only when a step that may have it is about to start.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;

use runbooks_gateway::{Credentials, SHORTEST_KEY};
use runbooks_record::policy::{Policy, Secret};
use runbooks_record::tools::System;
use runbooks_record::{Capability, Problem, Verdict, limits, text};
use runbooks_supervisor::Run;
use zeroize::Zeroizing;

use crate::mask::Mask;
use crate::variables::Revealed;
use crate::{Environment, Home, operator_command, variables, withheld};

#[derive(Clone)]
pub(crate) struct Secrets {
    sources: BTreeMap<String, Secret>,
    /// What a relative `file` starts from.
    base: PathBuf,
    /// Every value that has been read. All of them are redacted from every later step.
    seen: Vec<Zeroizing<String>>,
    mask: Mask,
    /// Those that a command gave to an earlier driver, and that have not been fetched again.
    forgotten: BTreeSet<String>,
}

/// The secrets that `systems` name, for the Gateway. None is read unless all are granted.
pub fn credentials(
    policy: &Policy,
    home: &Home,
    env: &Environment,
    systems: &[System],
) -> Result<Credentials, Problem> {
    for system in systems {
        for name in system.secrets() {
            let capability: Capability = format!("secret:{name}").parse()?;
            let fix = match policy.allowlist.judge(&capability) {
                Verdict::Allowed => continue,
                Verdict::Missing => {
                    format!("if you trust that file, add `{capability}` to `allow`")
                }
                Verdict::Denied(deny) => format!("`{deny}` is under `deny`"),
            };
            let needs = format!("tools/{}.json needs `{capability}`", system.name);
            return Err(Problem::new(format!("{needs}, which the policy does not grant"), fix));
        }
    }
    let mut secrets = Secrets::new(policy.secrets.clone(), home.config_folder().into());
    let revealed = secrets.reveal(systems.iter().flat_map(System::secrets), env);
    revealed.map_err(|why| Problem::new(why, "check `secrets` in the policy"))
}

impl Secrets {
    pub(crate) fn new(sources: BTreeMap<String, Secret>, base: PathBuf) -> Self {
        Self { sources, base, seen: Vec::new(), mask: Mask::default(), forgotten: BTreeSet::new() }
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = PathBuf> {
        self.sources.values().filter_map(|source| match source {
            Secret::File(path) => Some(self.base.join(path)),
            _ => None,
        })
    }

    /// Whether `name` could be read. A command is only looked for, since running it may prompt.
    pub(crate) fn check(&self, name: &str, env: &Environment) -> Result<(), String> {
        match self.sources.get(name) {
            Some(Secret::Command(argv)) => {
                operator_command::locate(argv, env).map(drop).map_err(|why| unreadable(name, &why))
            }
            _ => self.read(name, env).map(drop),
        }
    }

    pub(crate) fn reveal<'n>(
        &mut self,
        names: impl Iterator<Item = &'n str>,
        env: &Environment,
    ) -> Result<Revealed, String> {
        let mut revealed = Revealed::new();
        for name in names {
            if !revealed.contains_key(name) {
                revealed.insert(name.into(), self.read(name, env)?);
            }
        }
        self.remember(revealed.values().cloned())?;
        Ok(revealed)
    }

    /// As [`Self::reveal`] for a model's keys, of which a short one is a placeholder and is not redacted.
    pub(crate) fn reveal_keys<'n>(
        &mut self,
        names: impl Iterator<Item = &'n str>,
        env: &Environment,
    ) -> Result<Revealed, String> {
        let revealed = names
            .map(|name| Ok((name.to_owned(), self.read(name, env)?)))
            .collect::<Result<Revealed, String>>()?;
        self.remember(revealed.values().filter(|key| key.len() >= SHORTEST_KEY).cloned())?;
        Ok(revealed)
    }

    /// Learns the run's secrets that can be read without asking anyone. A step that does not hold
    /// one may still come across it, in a file that another step left.
    pub(crate) fn learn(
        &mut self,
        run: &Run,
        env: &Environment,
        plain: &[String],
    ) -> Result<(), String> {
        let own =
            run.steps().iter().filter(|step| step.command.is_some()).map(|step| step.id.clone());
        let undone = run.start().undoes.as_ref().map(|_| run.undoable()).unwrap_or_default();
        let begun = HashSet::<String>::from_iter(own.chain(undone));
        let by_children = HashSet::<&str>::from_iter(run.children().map(|child| &*child.step));
        let mut quiet = BTreeSet::new();
        for (path, step) in run.start().record.all_steps() {
            for name in variables::secrets_of(&run.start().environment, step) {
                if !matches!(self.sources.get(name), Some(Secret::Command(_))) {
                    quiet.insert(name);
                } else if begun.contains(&path)
                    || by_children.iter().any(|step| path.starts_with(step))
                {
                    self.forgotten.insert(name.into());
                }
            }
        }
        let values: Vec<_> = quiet.iter().filter_map(|name| self.read(name, env).ok()).collect();
        let variables = withheld::to_mask(&run.start().environment, env, plain).into_iter();
        self.remember(values.into_iter().chain(variables.map(|value| value.to_owned().into())))
    }

    /// Fetches again what the run's earlier drivers gave out. It may prompt, so it is left until
    /// there is output to redact.
    pub(crate) fn recall(&mut self, env: &Environment) -> Result<(), String> {
        let forgotten = self.forgotten.clone();
        let recalled = self.reveal(forgotten.iter().map(String::as_str), env);
        recalled.map(|_| self.forgotten.clear()).map_err(|why| {
            format!(
                "{why}; an earlier step had it, so it is needed to redact what later ones print"
            )
        })
    }

    /// What a child has read is redacted from its parent's later steps too.
    pub(crate) fn take_in(&mut self, of_child: Self) -> Result<(), String> {
        self.remember(of_child.seen.into_iter())
    }

    pub(crate) fn seen(&self) -> impl Iterator<Item = &str> {
        self.seen.iter().map(|value| value.as_str())
    }

    pub(crate) fn mask(&self) -> Mask {
        self.mask.clone()
    }

    fn remember(&mut self, values: impl Iterator<Item = Zeroizing<String>>) -> Result<(), String> {
        let mut all = self.seen.clone();
        all.extend(values.filter(|value| !self.seen.contains(value)));
        if all.len() > self.seen.len() {
            self.mask = Mask::new(all.iter().map(|value| value.as_str()))?;
            self.seen = all;
        }
        Ok(())
    }

    fn read(&self, name: &str, env: &Environment) -> Result<Zeroizing<String>, String> {
        let bytes = match self.sources.get(name) {
            None => Err("the policy does not define it".into()),
            Some(Secret::Env(variable)) => env
                .get(variable)
                .map(|value| value.as_encoded_bytes().into())
                .ok_or(format!("{variable} is not set")),
            Some(Secret::File(path)) => {
                runbooks_catalog::files::read(&self.base.join(path)).map_err(|why| why.message)
            }
            Some(Secret::Setting(text)) => Ok(text.clone().into()),
            Some(Secret::Command(argv)) => operator_command::run(argv, env, &[]),
        };
        let bytes = Zeroizing::new(bytes.map_err(|why| unreadable(name, &why))?);
        let decoded =
            Zeroizing::new(text::decode(&bytes).map_err(|_| unreadable(name, "it is not text"))?);
        // The newlines that end a file or a command's output are not part of the secret.
        match decoded.trim_end_matches(['\r', '\n']) {
            value if value.contains('\0') => Err(unreadable(name, "it is not text")),
            value if value.trim().is_empty() => Err(unreadable(name, "it is empty")),
            value if value.len() > limits::ARGUMENT_BYTES => {
                Err(unreadable(name, "it is past the limit of 120 KiB"))
            }
            value => Ok(Zeroizing::new(value.into())),
        }
    }
}

fn unreadable(name: &str, why: &str) -> String {
    format!("the secret `{name}` cannot be read: {why}")
}

/// One of the policy's secrets, for the service's own use.
pub fn secret(
    policy: &Policy,
    home: &Home,
    env: &Environment,
    name: &str,
) -> Result<Zeroizing<String>, String> {
    Secrets::new(policy.secrets.clone(), home.config_folder().into()).read(name, env)
}
