#!/usr/bin/env python3
"""Launches many of PyTorch's kernels once, at small sizes: code to try that is not our own."""

import torch
from torch.nn import functional

torch.manual_seed(1)
x = torch.randn(96, 384).cuda()
w = torch.randn(384, 160).cuda()
index = torch.randint(0, 96, (200,)).cuda()
image = torch.randn(2, 4, 24, 24).cuda()
heads = torch.randn(1, 2, 128, 64).half().cuda()

x.softmax(1)
x.softmax(0)
x.log_softmax(1)
functional.layer_norm(x, (384,))
functional.gelu(x)
x.cumsum(1)
x.cumsum(0)
x.sum(0)
x.argmax(1)
x.var(1)
x.sort(1)
x.topk(5)
x.t().contiguous()
x.tril()
x.roll(3, 1)
x.histc(50, -3, 3)
x[index]
x.index_add(0, index, x[index])
torch.cat([x, x], 1)
x @ w
x @ w[:, 0]
x.double() @ w.double()
x.half() @ w.half()
functional.max_pool2d(image, 3)
functional.avg_pool2d(image, 2)
functional.group_norm(image, 2)
functional.interpolate(image, scale_factor=2, mode="bilinear")
functional.scaled_dot_product_attention(heads, heads, heads)
torch.cuda.synchronize()
