//! The way in: what is known about programs, and the three forms that a command comes in.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;

use crate::grammar::{self, Grammar};
use crate::{Analysis, Env, Judge, Trace, programs, word};

/// Whether the variable is known to hold no credential.
pub fn is_plain_variable(name: &str) -> bool {
    let lines = include_str!("../programs/plain-variables.txt").lines();
    let mut names = lines.filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace);
    names.any(|plain| word::glob(plain, name))
}

/// What is known about programs: by default, what is built in. Cheap to make and to clone.
#[derive(Clone, Debug, Default)]
pub struct Knowledge {
    extensions: BTreeMap<String, Vec<Arc<Grammar>>>,
    pub(crate) keeps_launches: bool,
}

impl Knowledge {
    /// What is built in, for analyses that also list each start of a program.
    pub fn keeping_launches() -> Self {
        Self { keeps_launches: true, ..Self::default() }
    }

    /// Adds an operator's `{value_flags, switches, rules}` for `program`. They are tried before
    /// the built-in rules, but never lower a risk that those know.
    ///
    /// # Errors
    /// If the grammar is malformed, or a rule does not match its own examples. Nothing is added.
    pub fn extend(&mut self, program: &str, grammar: &serde_json::Value) -> Result<(), String> {
        if !programs::is_name(program) {
            return Err(format!("`{}` is not the name of a program", word::shown(program)));
        }
        let mut grammar = Grammar::deserialize(grammar).map_err(|error| error.to_string())?;
        if let Some(built_in) = grammar::built_in(program) {
            grammar.value_flags.extend_from_slice(&built_in.value_flags);
            grammar.switches.extend_from_slice(&built_in.switches);
            grammar.single_dash |= built_in.single_dash;
            grammar.ignore_case |= built_in.ignore_case;
        }
        let grammar = Arc::new(grammar);
        let before = self.extensions(program).to_vec();
        self.extensions.entry(program.to_owned()).or_default().insert(0, grammar.clone());
        let Some(fault) = self.faults(program, &grammar).into_iter().next() else { return Ok(()) };
        match before.is_empty() {
            true => self.extensions.remove(program),
            false => self.extensions.insert(program.to_owned(), before),
        };
        Err(fault)
    }

    /// The variables that choose the target or credentials of `program`. A name may end in `*`.
    pub fn variables(&self, program: &str) -> Vec<String> {
        let program = program.rsplit('/').next().unwrap_or(program);
        let grammars = self.extensions(program).iter().map(Arc::as_ref);
        let listed = grammars.chain(grammar::built_in(program)).flat_map(|grammar| &grammar.env);
        let coded = programs::variables(program).split_ascii_whitespace();
        listed.map(String::as_str).chain(coded).map(str::to_owned).collect()
    }

    /// The programs that have [`Self::variables`].
    pub fn with_variables(&self) -> impl Iterator<Item = &str> {
        let has_some =
            |name: &&str| grammar::built_in(name).is_some_and(|grammar| !grammar.env.is_empty());
        grammar::programs()
            .filter(has_some)
            .chain(programs::WITH_VARIABLES)
            .map(|name| -> &str { name })
    }

    /// Analyses a program and its arguments, started with no shell.
    pub fn argv(&self, argv: &[String], stdin: Option<&str>, env: &Env) -> Analysis {
        let mut judge = Judge::new(self, env);
        judge.run(argv, stdin, env);
        judge.finish()
    }

    /// Analyses a bash script. A variable of `env` is substituted, unless the script assigns it.
    pub fn script(&self, script: &str, stdin: Option<&str>, env: &Env) -> Analysis {
        let mut judge = Judge::new(self, env);
        judge.script(script, stdin, env);
        judge.finish()
    }

    /// Only what a script needs of the machine. That takes one reading, where its risk takes several.
    pub fn trace(&self, script: &str) -> Trace {
        let mut judge = Judge::new(self, &Env::new());
        judge.only_traces = true;
        judge.script(script, None, &Env::new());
        judge.finish().trace
    }

    /// Analyses the text of a shell script that is given `args`.
    pub fn file(&self, script: &str, args: &[String], stdin: Option<&str>, env: &Env) -> Analysis {
        let mut judge = Judge::new(self, env);
        programs::with_arguments(&mut judge, script, args, stdin, env);
        judge.finish()
    }

    /// Analyses a script as a document writes it, with a `$ ` prompt and `<placeholders>`.
    pub fn explain(&self, line: &str) -> Analysis {
        let line = line.trim_start();
        let script = word::without_placeholders(line.strip_prefix("$ ").unwrap_or(line));
        let mut analysis = self.script(&script, None, &Env::new());
        analysis.holes_as_verb.clear();
        analysis.holes_parsed.clear();
        analysis
    }

    /// What is wrong with the built-in data, found by running every example. For the tests.
    #[doc(hidden)]
    pub fn built_in_faults() -> Vec<String> {
        let mut faults: Vec<_> = grammar::FAULTS.iter().map(|&fault| fault.to_owned()).collect();
        for program in grammar::programs() {
            match grammar::built_in(program) {
                _ if programs::coded(program).is_some() => {
                    faults.push(format!("{program} is known in code, so its grammar is unused"));
                }
                Some(grammar) if grammar.programs[0] != program => {}
                Some(grammar) => faults.extend(Self::default().faults(program, grammar)),
                None => faults.push(format!("the grammar of {program} does not load")),
            }
        }
        faults
    }

    pub(crate) fn extensions(&self, program: &str) -> &[Arc<Grammar>] {
        self.extensions.get(program).map_or(&[], Vec::as_slice)
    }

    /// Whether `program` has a grammar, or is known in code.
    pub fn knows(&self, program: &str) -> bool {
        programs::coded(program).is_some()
            || grammar::built_in(program).is_some()
            || self.extensions.contains_key(program)
    }

    fn faults(&self, program: &str, grammar: &Grammar) -> Vec<String> {
        let mut faults = Vec::new();
        for (number, rule) in (1..).zip(&grammar.rules) {
            if rule.examples.is_empty() {
                faults.push(format!("rule {number} of {program} has no example"));
            }
            for example in &rule.examples {
                let mut judge = Judge::new(self, &Env::new());
                judge.script(&word::without_placeholders(example), None, &Env::new());
                if !judge.matched.iter().any(|matched| std::ptr::eq(*matched, rule)) {
                    let found = judge.finish().effects.pop().map(|effect| effect.reason);
                    faults.push(format!(
                        "rule {number} of {program} does not match its example `{example}`, which {}",
                        found.as_deref().unwrap_or("does nothing"),
                    ));
                }
            }
        }
        faults
    }
}
