//! The state of the lowering inside one inlined call of a function.

use std::collections::{HashMap, HashSet};

use naga::valid::FunctionInfo;
use naga::{Block, Expression, Function, Handle, Literal, LocalVariable, Statement, UnaryOperator};
use ruda_test_engine::program::ExprId;

use super::value::{Lane, Lanes, Pointer, Value};
use crate::walk::{contains_return, statements};

pub(super) struct Frame<'a> {
    pub function: &'a Function,
    pub info: &'a FunctionInfo,
    pub arguments: Vec<Value>,
    pub locals: HashMap<Handle<LocalVariable>, Pointer>,
    /// The expressions so far, each with its text.
    pub values: HashMap<Handle<Expression>, (Value, ExprId)>,
    /// The registers of the function's result, and the jumps to its end. The entry point exits instead, so it has `None`.
    pub result: Lanes,
    pub returns: Option<Vec<usize>>,
    /// The position of the first top-level statement that is or contains a `return`.
    pub first_return: Option<usize>,
    /// For each open `switch` or run of early returns, a register that is marked if any of its conditions is, as by being
    /// uninitialized. It stands for all those conditions when the branches count as a select.
    pub deciders: Vec<Lane>,
    /// The jumps out of each open loop or switch, and those to the `continuing` of each open loop.
    pub breaks: Vec<Vec<usize>>,
    pub continues: Vec<Vec<usize>>,
    /// The text of the `&&` or `||` whose result each unnamed variable holds.
    pub circuits: HashMap<Handle<LocalVariable>, ExprId>,
    /// The `!a` that naga writes for each `a || b`.
    pub negations: HashSet<Handle<Expression>>,
    /// The variables that get their first value where they are declared, and not when the function starts.
    pub stored_first: HashSet<Handle<LocalVariable>>,
}

/// An `a && b` or `a || b`. naga writes it as an `if` whose arms each end with a store to an unnamed variable.
pub(super) struct ShortCircuit {
    pub is_or: bool,
    pub variable: Handle<LocalVariable>,
    pub right: Handle<Expression>,
}

impl ShortCircuit {
    pub fn of(function: &Function, accept: &Block, reject: &Block) -> Option<Self> {
        let (&Statement::Store { value: right, .. }, &[Statement::Store { pointer, value }]) =
            (accept.last()?, &reject[..])
        else {
            return None;
        };
        match (&function.expressions[pointer], &function.expressions[value]) {
            (&Expression::LocalVariable(local), &Expression::Literal(Literal::Bool(is_or)))
                if function.local_variables[local].name.is_none() =>
            {
                Some(Self { is_or, variable: local, right })
            }
            _ => None,
        }
    }
}

impl<'a> Frame<'a> {
    pub fn new(function: &'a Function, info: &'a FunctionInfo, arguments: Vec<Value>) -> Self {
        let (mut negations, mut stored_first) = (HashSet::new(), HashSet::new());
        for (statement, span) in statements(function) {
            match *statement {
                Statement::If { condition, ref accept, ref reject }
                    if ShortCircuit::of(function, accept, reject).is_some_and(|it| it.is_or)
                        && matches!(
                            function.expressions[condition],
                            Expression::Unary { op: UnaryOperator::LogicalNot, .. }
                        ) =>
                {
                    negations.insert(condition);
                }
                Statement::Store { pointer, .. }
                    if let Expression::LocalVariable(local) = function.expressions[pointer]
                        && function.local_variables.get_span(local) == span =>
                {
                    stored_first.insert(local);
                }
                _ => {}
            }
        }
        let first_return = function.body.iter().position(contains_return);
        let (locals, values, result, returns, deciders, breaks, continues, circuits) =
            Default::default();
        Self {
            function,
            info,
            arguments,
            locals,
            values,
            result,
            returns,
            first_return,
            deciders,
            breaks,
            continues,
            circuits,
            negations,
            stored_first,
        }
    }
}
