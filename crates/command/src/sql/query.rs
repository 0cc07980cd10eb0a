//! Looks through a parsed statement for all that makes it more than a read.

use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};

use sqlparser::ast::{
    CopyTarget, Expr, ObjectName, Query, Select, Statement, TableFactor, Visit, Visitor,
    visit_expressions,
};
use sqlparser::dialect::{self, MySqlDialect, PostgreSqlDialect};
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Token, Tokenizer};

use super::{Dialect, functions};
use crate::word::shown;
use crate::{Judge, Risk, with_stack};

const MOST_TOKENS: usize = 20_000;
/// A chain of operators makes a tree as deep as it is long, and dropping that recurses.
const STACK_PER_TOKEN: usize = 512;
const DEEPEST: usize = 32;

pub(super) type Finding = (Option<Risk>, String);

/// `None` if `sql` cannot be parsed, or not at a reasonable cost.
pub(super) fn findings(judge: &mut Judge, sql: &str, dialect: Dialect) -> Option<Vec<Finding>> {
    let syntax: &dyn dialect::Dialect = match dialect {
        Dialect::Postgres => &PostgreSqlDialect {},
        Dialect::MySql => &MySqlDialect {},
    };
    if sql.len() > 16 * MOST_TOKENS {
        return None;
    }
    let mut tokens = Tokenizer::new(syntax, sql).tokenize().ok()?;
    tokens.retain(|token| !matches!(token, Token::Whitespace(_)));
    if tokens.len() > MOST_TOKENS || !judge.spend(cost(&tokens)) {
        return None;
    }
    let stack = tokens.len() * STACK_PER_TOKEN;
    let search = AssertUnwindSafe(|| {
        let mut parser = Parser::new(syntax).with_recursion_limit(DEEPEST).with_tokens(tokens);
        let statement = parser.parse_statement().ok()?;
        (parser.peek_token_ref().token == Token::EOF).then_some(())?;
        let mut search = Search { dialect, findings: Vec::new(), only_planned: false };
        let _ = statement.visit(&mut search);
        Some(search.findings)
    });
    with_stack(stack, || catch_unwind(search)).ok()?
}

/// A bound on the parser's work: it may read what is nested twice for each level.
fn cost(tokens: &[Token]) -> usize {
    let mut depth = 0usize;
    let step = |token: &Token| {
        match token {
            Token::LParen | Token::LBracket => depth += 1,
            Token::RParen | Token::RBracket => depth = depth.saturating_sub(1),
            _ => {}
        }
        4 << depth.min(24)
    };
    tokens.iter().map(step).fold(0, usize::saturating_add)
}

struct Search {
    dialect: Dialect,
    findings: Vec<Finding>,
    /// Inside an `EXPLAIN` that does not run its statement.
    only_planned: bool,
}

impl Search {
    fn found(&mut self, risk: impl Into<Option<Risk>>, reason: &str) {
        if !self.only_planned {
            self.findings.push((risk.into(), reason.to_owned()));
        }
    }

    fn function(&mut self, name: &ObjectName) {
        let spell = |part: &sqlparser::ast::ObjectNamePart| match part.as_ident() {
            Some(name) if name.quote_style.is_some() => name.value.clone(),
            Some(name) => name.value.to_ascii_lowercase(),
            None => "?".to_owned(),
        };
        let name = name.0.iter().map(spell).collect::<Vec<_>>().join(".");
        let name = name.strip_prefix("pg_catalog.").unwrap_or(&name);
        if let Some((risk, reason)) = functions::known_write(name) {
            self.found(risk, &reason);
        } else if !functions::is_harmless(name, self.dialect) {
            // Even the planner may call it.
            let reason = format!("calls {}, which is not known to be harmless", shown(name));
            self.findings.push((None, reason));
        }
    }
}

/// A condition such as `true` or `1 = 1` names no column, and so spares no row.
fn picks_rows(condition: &Expr) -> bool {
    let names = visit_expressions(condition, |part| match part {
        Expr::Identifier(_) | Expr::CompoundIdentifier(_) => ControlFlow::Break(()),
        _ => ControlFlow::Continue(()),
    });
    names.is_break()
}

impl Visitor for Search {
    type Break = ();

    fn pre_visit_statement(&mut self, statement: &Statement) -> ControlFlow<()> {
        match statement {
            Statement::Query(_) | Statement::ExplainTable { .. } => {
                self.found(Risk::ReadOnly, "runs a query");
            }
            Statement::Explain { analyze, options, .. } => {
                self.found(Risk::ReadOnly, "explains a statement");
                let mut options = options.iter().flatten().map(|o| o.name.value.to_lowercase());
                self.only_planned = !analyze && !options.any(|name| name.starts_with("analy"));
            }
            Statement::Insert(_) => self.found(Risk::Reversible, "runs INSERT"),
            Statement::Update(update)
                if update.table.joins.is_empty()
                    && update.limit.is_none()
                    && !update.selection.as_ref().is_some_and(picks_rows) =>
            {
                self.found(Risk::Destructive, "runs UPDATE on every row");
            }
            Statement::Update(_) => self.found(Risk::Reversible, "runs UPDATE"),
            Statement::Merge(_) => self.found(Risk::Reversible, "runs MERGE"),
            Statement::Delete(_) => self.found(Risk::Destructive, "runs DELETE"),
            Statement::Copy { target: CopyTarget::Program { .. }, .. } => {
                self.found(None, "runs a program through COPY");
            }
            Statement::Copy { to: true, target: CopyTarget::Stdout, .. } => {
                self.found(Risk::ReadOnly, "prints rows");
            }
            Statement::Copy { .. } => self.found(Risk::Reversible, "copies into a table or file"),
            _ => self.findings.push((None, "runs a statement that is not known".to_owned())),
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<()> {
        if !query.locks.is_empty() {
            self.found(Risk::Reversible, "locks rows");
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_select(&mut self, select: &Select) -> ControlFlow<()> {
        if select.into.is_some() {
            self.found(Risk::Reversible, "stores a result with SELECT INTO");
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_table_factor(&mut self, table: &TableFactor) -> ControlFlow<()> {
        if let TableFactor::Table { name, args: Some(_), .. } | TableFactor::Function { name, .. } =
            table
        {
            self.function(name);
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expression: &Expr) -> ControlFlow<()> {
        if let Expr::Function(function) = expression {
            self.function(&function.name);
        }
        ControlFlow::Continue(())
    }
}
