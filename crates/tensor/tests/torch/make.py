"""Writes `results.safetensors`: what PyTorch gives in f64 for each reference that `main.rs` tests.

For an operation `name`, `name.y` is its result, `name.dy` a random gradient of that, and `name.dx` the
gradient of its first argument. Run it from this folder.
"""

import torch
import torch.nn.functional as F
from safetensors.torch import save_file

torch.manual_seed(0)
shapes = dict(x=[3, 5], z=[3, 5], m=[5, 4], v=[4, 2], k=[4, 5], gain=[5], bias=[5],
              image=[1, 4, 6, 5], weights=[6, 2, 3, 2], line=[2, 2, 7], taps=[3, 2, 3], cube=[1, 1, 3, 4, 4])
t = {name: torch.randn(shape, dtype=torch.float64) for name, shape in shapes.items()}
t["index"] = torch.tensor([[4, 0, 2], [1, 3, 0], [2, 4, 1]])
t["repeats"] = torch.tensor([[4, 4, 2], [1, 0, 1], [0, 0, 0]])
t["labels"] = torch.tensor([4, -100, 0])

window = dict(stride=(2, 1), padding=(1, 1), dilation=(1, 2), groups=2)
pool = dict(kernel_size=(3, 2), stride=(2, 2), padding=(1, 0))
operations = dict(
    softmax=("x", lambda x: x.softmax(1)),
    log_softmax=("x", lambda x: x.log_softmax(0)),
    layer_norm=("x", lambda x: F.layer_norm(x, [5], t["gain"], t["bias"], 1e-5)),
    rms_norm=("x", lambda x: F.rms_norm(x, [5], t["gain"], 1e-5)),
    rms_norm_gain=("gain", lambda gain: F.rms_norm(t["x"], [5], gain, 1e-5)),
    matmul=("x", lambda x: x @ t["m"]),
    attention=("k", lambda k: F.scaled_dot_product_attention(t["x"], k, t["v"])),
    cross_entropy=("x", lambda x: F.cross_entropy(x, t["labels"], reduction="none")),
    cumsum=("x", lambda x: x.cumsum(0)),
    extremes=("x", lambda x: x.amax(1) * x.amin(1) + x.mean(1)),
    gelu=("x", F.gelu),
    silu=("x", F.silu),
    leaky_relu=("x", lambda x: F.leaky_relu(x, 0.1)),
    waves=("x", lambda x: x.sin() * x.cos() + x.tanh() ** 3),
    powers=("x", lambda x: x.abs() ** 1.5 + x.abs().sqrt().log() + x ** -2),
    gather=("x", lambda x: x.gather(1, t["repeats"])),
    index_select=("x", lambda x: x[:, t["repeats"]]),
    scatter=("x", lambda x: t["z"].scatter(1, t["index"], x[:, :3])),
    scatter_add=("x", lambda x: t["z"].scatter_add(1, t["repeats"], x[:, :3])),
    conv=("image", lambda x: F.conv2d(x, t["weights"], **window)),
    conv_weights=("weights", lambda weights: F.conv2d(t["image"], weights, **window)),
    conv1d=("line", lambda x: F.conv1d(x, t["taps"], stride=3, padding=2)),
    max_pool=("image", lambda x: F.max_pool2d(x, dilation=(2, 1), ceil_mode=True, **pool)),
    avg_pool=("image", lambda x: F.avg_pool2d(x, **pool)),
    avg_pool_overhanging=("image", lambda x: F.avg_pool2d(x, ceil_mode=True, **pool)),
    avg_pool_unpadded=("image", lambda x: F.avg_pool2d(x, ceil_mode=True, count_include_pad=False, **pool)),
    avg_pool3d=("cube", lambda x: F.avg_pool3d(x, 2, stride=3, padding=1, ceil_mode=True)),
)
results = dict(t)
for name, (argument, operation) in operations.items():
    x = t[argument].clone().requires_grad_()
    y = operation(x)
    dy = torch.randn_like(y)
    y.backward(dy)
    results.update({f"{name}.y": y.detach().contiguous(), f"{name}.dy": dy.contiguous(), f"{name}.dx": x.grad})
save_file(results, "results.safetensors", metadata=dict(torch=torch.__version__))
