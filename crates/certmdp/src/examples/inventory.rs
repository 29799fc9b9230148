use super::check_size;
use super::distributions::poisson;
use super::parameters::{AMOUNT, DISCOUNT, example};
use crate::{Labels, Matrix, Mdp, Measure, ModelError, Options, Pairs};

example! {
    /// A shop orders stock at a fixed cost, and loses the demand that it cannot meet.
    ///
    /// A state is the stock, and an action the amount ordered, which arrives before the period's Poisson
    /// demand. Pairs that order up to the same level share a row. The measure is `lost_sales`.
    Inventory = "inventory" {
        /// The maximum number of units in stock.
        capacity: usize = 20 => 1..=9000,
        /// The mean demand in a period.
        mean_demand: f64 = 5.0 => 0.0..=1e6,
        /// The revenue from a unit sold.
        price: f64 = 5.0 => AMOUNT,
        /// The cost of a unit ordered.
        unit_cost: f64 = 2.0 => AMOUNT,
        /// The cost of placing an order of any size.
        order_cost: f64 = 10.0 => AMOUNT,
        /// The cost of a unit left at the end of a period.
        holding_cost: f64 = 0.2 => AMOUNT,
        /// The discount factor stored with the model.
        discount: f64 = 0.95 => DISCOUNT,
    }
}

impl Inventory {
    fn build_model(&self) -> Result<Mdp, ModelError> {
        let (n_states, demands) = (self.capacity + 1, poisson(self.mean_demand));
        let n_pairs = n_states * (n_states + 1) / 2;
        check_size(n_pairs as f64, (n_states * demands.len().min(n_states)) as f64, "capacity")?;

        let (mut starts, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
        let (mut profit, mut lost) = (Vec::new(), Vec::new());
        for level in 0..n_states {
            let (below_level, stockouts) =
                demands.split_at(demands.partition_point(|&(demand, _)| demand < level));
            if !stockouts.is_empty() {
                columns.push(0);
                values.push(stockouts.iter().map(|(_, probability)| probability).sum());
            }
            columns.extend(below_level.iter().rev().map(|(demand, _)| level - demand));
            values.extend(below_level.iter().rev().map(|(_, probability)| probability));
            starts.push(columns.len());
            let expected_stock: f64 =
                below_level.iter().map(|(demand, probability)| (level - demand) as f64 * probability).sum();
            profit.push(self.price * (level as f64 - expected_stock) - self.holding_cost * expected_stock);
            lost.push(
                stockouts
                    .iter()
                    .map(|(demand, probability)| (demand - level) as f64 * probability)
                    .sum::<f64>(),
            );
        }

        let pair_levels =
            || (0..n_states).flat_map(|stock| (stock..n_states).map(move |level| (stock, level)));
        let cost = |order| if order == 0 { 0.0 } else { self.order_cost + self.unit_cost * order as f64 };
        let rewards: Vec<f64> =
            pair_levels().map(|(stock, level)| profit[level] - cost(level - stock)).collect();
        let (states, (actions, rows)): (Vec<u32>, (Vec<u32>, Vec<u32>)) = pair_levels()
            .map(|(stock, level)| (stock as u32, ((level - stock) as u32, level as u32)))
            .unzip();
        let transitions =
            Matrix::Sparse { starts: starts[..].into(), columns: columns[..].into(), values: &values };
        let (states, actions, rows) = (states[..].into(), actions[..].into(), Some(rows[..].into()));
        let amounts = pair_levels().map(|(_, level)| lost[level]).collect();
        let options = Options {
            labels: Labels { start: vec![(0, 1.0)], discount: Some(self.discount), ..Labels::default() },
            measures: vec![Measure { name: "lost_sales".into(), amounts }],
            ..Options::default()
        };
        let pairs =
            Pairs { n_states, states, actions, rewards: &rewards, transitions, rows, available: None };
        Mdp::from_pairs(&pairs, options)
    }
}
