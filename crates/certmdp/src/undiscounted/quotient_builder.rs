//! Builds the sparse transition matrix of a quotient model.

use foldhash::HashMap;

use super::quotient::{NO_NODE, QuotientSource, STAY_PAIR};
use crate::{Matrix, Mdp, ModelError, Options, Pairs};

pub(super) struct QuotientBuilder<'a> {
    source: QuotientSource<'a>,
    node_of: &'a [u32],
    node_count: u32,
    nodes: Vec<u32>,
    actions: Vec<u32>,
    pub(super) pairs: Vec<u32>,
    pub(super) rewards: Vec<f64>,
    pub(super) max_known_magnitude: f64,
    rows: Vec<u32>,
    /// For each shared row of the original model: its row here, and the expected known value of its successors.
    shared_rows: HashMap<usize, (u32, f64)>,
    starts: Vec<usize>,
    columns: Vec<u32>,
    values: Vec<f64>,
}

impl<'a> QuotientBuilder<'a> {
    pub(super) fn new(source: QuotientSource<'a>, node_of: &'a [u32], node_count: u32) -> Self {
        let (nodes, actions, pairs, rewards, rows, shared_rows, columns, values) = Default::default();
        let (starts, max_known_magnitude) = (vec![0], 0.0);
        Self {
            source,
            node_of,
            node_count,
            nodes,
            actions,
            pairs,
            rewards,
            max_known_magnitude,
            rows,
            shared_rows,
            starts,
            columns,
            values,
        }
    }

    pub(super) fn push_pair(&mut self, node: usize, pair: usize) {
        let mdp = self.source.mdp;
        let shared_row = mdp.transitions.row_of.as_ref().map(|_| mdp.row(pair));
        let (row, expected_known_value) =
            shared_row.and_then(|row| self.shared_rows.get(&row).copied()).unwrap_or_else(|| {
                let (mut exit_probability, mut expected_known_value) = (0.0, 0.0);
                for (next, p) in mdp.outcomes(pair) {
                    if self.node_of[next] == NO_NODE {
                        let value = self.source.known_values[next];
                        (exit_probability, expected_known_value) =
                            (exit_probability + p, expected_known_value + p * value);
                        self.max_known_magnitude = self.max_known_magnitude.max(value.abs());
                    } else {
                        self.columns.push(self.node_of[next]);
                        self.values.push(p);
                    }
                }
                let entry = (self.finish_row(exit_probability), expected_known_value);
                self.shared_rows.extend(shared_row.map(|row| (row, entry)));
                entry
            });
        self.append(node, pair as u32, self.source.rewards[pair] + expected_known_value, row);
    }

    pub(super) fn push_stay(&mut self, node: usize, stay_value: f64) {
        let row = self.finish_row(1.0);
        self.append(node, STAY_PAIR, stay_value, row);
    }

    fn finish_row(&mut self, exit_probability: f64) -> u32 {
        if exit_probability > 0.0 {
            self.columns.push(self.node_count);
            self.values.push(exit_probability);
        }
        self.starts.push(self.columns.len());
        self.starts.len() as u32 - 2
    }

    fn append(&mut self, node: usize, pair: u32, reward: f64, row: u32) {
        let is_same_node = self.nodes.last() == Some(&(node as u32));
        self.actions.push(self.actions.last().filter(|_| is_same_node).map_or(0, |action| action + 1));
        self.nodes.push(node as u32);
        self.pairs.push(pair);
        self.rewards.push(reward);
        self.rows.push(row);
    }

    pub(super) fn build(&self, terminal_node: Option<usize>) -> Result<Mdp, ModelError> {
        let (starts, columns) = (self.starts[..].into(), self.columns[..].into());
        let pairs = Pairs {
            n_states: self.node_count as usize + usize::from(terminal_node.is_some()),
            states: self.nodes[..].into(),
            actions: self.actions[..].into(),
            rewards: &vec![0.0; self.nodes.len()],
            transitions: Matrix::Sparse { starts, columns, values: &self.values },
            rows: (self.starts.len() <= self.rows.len()).then(|| self.rows[..].into()),
            available: None,
        };
        let options = Options { terminals: terminal_node.into_iter().collect(), ..Options::default() };
        Mdp::from_pairs(&pairs, options)
    }
}
