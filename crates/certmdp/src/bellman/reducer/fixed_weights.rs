//! The operator of a given policy, which may be randomized: `Lv(s) = sum_a w(s, a) Q(s, a) / sum_a w(s, a)`.

use certmdp_linalg::backend::zeros;
use itertools::izip;

use crate::Layer;
use crate::Work;
use crate::bellman::backup::BlockStatistics;
use crate::bellman::{
    Backup, BackupStatistics, BellmanOperator, DoubleWord, ExtendedPrecisionBackup, OperatorContext,
    PairIndex, StoredOperator, TieBreaking,
};
use crate::model::{WeightedPair, find_most_probable_pair};

/// A backup reports each state's likeliest pair as its policy.
pub(crate) struct PolicyOperator<'a> {
    stored: StoredOperator<'a>,
    /// The pairs of the policy with their weights, in order of state.
    choices: Vec<WeightedPair>,
    /// The row of each choice.
    rows: Vec<u32>,
    likeliest_pairs: Vec<PairIndex>,
}

impl<'a> PolicyOperator<'a> {
    /// `choices` has at least one entry for each state, in order of state.
    pub(crate) fn new(stored: StoredOperator<'a>, choices: Vec<WeightedPair>) -> Self {
        let rows = choices.iter().map(|choice| stored.transitions.row(choice.pair) as u32).collect();
        let likeliest_pairs =
            group_by_state(&choices).map(|choices| PairIndex(find_most_probable_pair(choices))).collect();
        Self { stored, choices, rows, likeliest_pairs }
    }
}

fn group_by_state(choices: &[WeightedPair]) -> impl Iterator<Item = &[WeightedPair]> {
    choices.chunk_by(|a, b| a.state == b.state)
}

impl BellmanOperator for PolicyOperator<'_> {
    type Choice = PairIndex;
    /// Each choice's discounted expectation.
    type Workspace = Vec<f64>;

    fn context(&self) -> &OperatorContext<'_> {
        &self.stored.context
    }

    fn create_workspace(&self) -> Vec<f64> {
        zeros(self.choices.len())
    }

    fn get_action(&self, choice: PairIndex) -> i32 {
        self.stored.get_action(choice)
    }

    fn apply(
        &self,
        values: &mut Layer,
        backup: &mut Backup<Self>,
        _: TieBreaking,
        work: &mut Work,
    ) -> BackupStatistics {
        let context = self.context();
        let (range, _) = backup.set_point(context, values);
        self.stored.get_product(Some(&self.rows)).apply(None, &values.centred, &mut backup.workspace);
        let (mut expectations, mut averaging_error) = (backup.workspace.iter(), 0.0_f64);
        for (value, choices) in izip!(&mut backup.values, group_by_state(&self.choices)) {
            let (mut total_weight, mut total, mut magnitude) = (0.0, 0.0, 0.0);
            for (choice, expectation) in choices.iter().zip(&mut expectations) {
                let term = choice.weight * (self.stored.rewards[choice.pair] + expectation);
                (total_weight, total, magnitude) =
                    (total_weight + choice.weight, total + term, magnitude + term.abs());
            }
            *value = total / total_weight;
            let error = (2 * choices.len() + 2) as f64 * (f64::EPSILON * magnitude + f64::MIN_POSITIVE);
            averaging_error = averaging_error.max(error);
        }
        backup.policy.copy_from_slice(&self.likeliest_pairs);
        work.sweeps += 1;
        let (shift, rounding) =
            (context.get_shift(values.offset), context.get_rounding_model().add_error(averaging_error));
        BlockStatistics::finish_block(&mut backup.values, &values.centred, shift, self.rows.len())
            .finish_backup(context, values.offset, range, rounding, work)
    }
}

impl ExtendedPrecisionBackup for PolicyOperator<'_> {
    fn apply_extended(
        &self,
        values: &[DoubleWord],
        backup: &mut Backup<Self>,
        work: &mut Work,
    ) -> Vec<DoubleWord> {
        backup.policy.copy_from_slice(&self.likeliest_pairs);
        work.sweeps += 1;
        work.rows_read += self.rows.len() as u64;
        self.stored.average_extended(values, &group_by_state(&self.choices).collect::<Vec<_>>())
    }
}
