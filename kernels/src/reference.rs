//! What the worked kernels should compute, as plain loops in f64.

use ruda_test::HostData;

fn rows(matrix: &HostData) -> Vec<Vec<f64>> {
    let (values, columns) = (matrix.to_vec::<f64>(), matrix.shape()[1]);
    (0..matrix.shape()[0]).map(|row| values[row * columns..][..columns].to_vec()).collect()
}

fn map_rows(matrix: &HostData, map: impl Fn(Vec<f64>) -> Vec<f64>) -> HostData {
    HostData::from_vec(matrix.shape(), rows(matrix).into_iter().flat_map(map).collect())
}

pub fn scale_add(scale: f64, a: &HostData, b: &HostData) -> HostData {
    HostData::from_fn(a.shape(), |index| scale * a.get::<f64>(index) + b.get::<f64>(index))
}

pub fn row_sum(x: &HostData) -> HostData {
    HostData::from_vec([x.shape()[0]], rows(x).iter().map(|row| row.iter().sum::<f64>()).collect())
}

pub fn softmax(x: &HostData) -> HostData {
    map_rows(x, |row| {
        let highest = row.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let sum: f64 = row.iter().map(|value| (value - highest).exp()).sum();
        row.iter().map(|value| (value - highest).exp() / sum).collect()
    })
}

pub fn layer_norm(x: &HostData, gain: &HostData, bias: &HostData, epsilon: f64) -> HostData {
    let (gain, bias) = (gain.to_vec::<f64>(), bias.to_vec::<f64>());
    map_rows(x, |row| {
        let len = row.len() as f64;
        let mean = row.iter().sum::<f64>() / len;
        let variance = row.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / len;
        let normal = |column: usize| (row[column] - mean) / (variance + epsilon).sqrt();
        (0..row.len()).map(|column| normal(column) * gain[column] + bias[column]).collect()
    })
}

pub fn matmul(a: &HostData, b: &HostData) -> HostData {
    let (rows, columns) = (rows(a), rows(&b.permute([1, 0])));
    HostData::from_fn([rows.len(), columns.len()], |index| {
        rows[index[0]].iter().zip(&columns[index[1]]).map(|(a, b)| a * b).sum::<f64>()
    })
}

pub fn attention(q: &HostData, k: &HostData, v: &HostData) -> HostData {
    let root = (q.shape()[1] as f64).sqrt();
    let scale = |row: Vec<f64>| row.iter().map(|dot| dot / root).collect();
    matmul(&softmax(&map_rows(&matmul(q, &k.permute([1, 0])), scale)), v)
}
