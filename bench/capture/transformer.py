"""One forward and backward pass of a small transformer. It knows nothing of workbench."""

import argparse

import torch


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("way", choices=["eager", "bf16", "compile", "graph"])
    parser.add_argument("--steps", type=int, default=1)
    parser.add_argument("--trace", help="warm up, then write the profiler's trace of the steps")
    flags = parser.parse_args()

    torch.manual_seed(1)
    words, width = 2048, 512
    layer = torch.nn.TransformerEncoderLayer(
        width, 8, 4 * width, activation="gelu", batch_first=True
    )
    model = torch.nn.Sequential(
        torch.nn.Embedding(words, width),
        torch.nn.TransformerEncoder(layer, 2),
        torch.nn.Linear(width, words),
    ).cuda()
    tokens = torch.randint(words, (8, 256), device="cuda")
    forward = torch.compile(model) if flags.way == "compile" else model

    def step() -> torch.Tensor:
        model.zero_grad()
        with torch.autocast("cuda", torch.bfloat16, flags.way != "eager", cache_enabled=False):
            logits = forward(tokens).flatten(0, 1)
            loss = torch.nn.functional.cross_entropy(logits, tokens.flatten())
        loss.backward()
        return loss.detach()

    if flags.way == "graph":
        # Half a batch warms it up, so that the graph's launches have shapes of their own.
        whole, tokens = tokens, tokens[:4]
        with torch.cuda.stream(torch.cuda.Stream()):
            step()
        torch.cuda.synchronize()
        tokens, graph = whole, torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            loss = step()
        graph.replay()
    elif flags.trace:
        for _ in range(20):
            step()
        with torch.profiler.profile() as profile:
            for _ in range(flags.steps):
                loss = step()
            torch.cuda.synchronize()
        profile.export_chrome_trace(flags.trace)
    else:
        for _ in range(flags.steps):
            loss = step()
    print(f"loss {loss.item():.4f}")


if __name__ == "__main__":
    main()
