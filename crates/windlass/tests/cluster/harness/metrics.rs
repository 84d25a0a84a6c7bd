//! One reading of `/metrics`.

#[derive(Debug)]
pub struct Metrics {
    /// Each series, such as `name{label="value"}`, with its value.
    samples: Vec<(String, f64)>,
}

impl Metrics {
    pub fn parse(page: &str) -> Self {
        let lines = page.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
        let samples = lines.map(|line| line.rsplit_once(' ').unwrap());
        Self { samples: samples.map(|(series, value)| (series.to_owned(), value.parse().unwrap())).collect() }
    }

    pub fn series(&self) -> impl Iterator<Item = &str> {
        self.samples.iter().map(|(series, _)| series.as_str())
    }

    /// The sum of the series of this name that have these labels, or `None` if there is no such series.
    pub fn sum(&self, name: &str, labels: &[(&str, &str)]) -> Option<f64> {
        let matches = |series: &str| {
            let (series_name, pairs) = series.split_once('{').unwrap_or((series, ""));
            let pairs = format!(",{pairs}");
            series_name == name && labels.iter().all(|(label, value)| pairs.contains(&format!(",{label}=\"{value}\"")))
        };
        self.samples
            .iter()
            .filter(|(series, _)| matches(series))
            .map(|(_, value)| *value)
            .reduce(|sum, next| sum + next)
    }
}
