"""PyTorch Geometric's GraphSAGE on one small graph, so that every kernel is short."""

import clock
import torch
from torch_geometric.nn import GraphSAGE

model = GraphSAGE(128, 64, 4, 7).to(clock.DEVICE)
optimizer = torch.optim.Adam(model.parameters(), capturable=clock.wants("graph"))
nodes, labels = torch.randn(3000, 128, device=clock.DEVICE), torch.randint(7, (3000,), device=clock.DEVICE)
edges = torch.randint(3000, (2, 10000), device=clock.DEVICE)


def train() -> None:
    optimizer.zero_grad()
    torch.nn.functional.cross_entropy(model(nodes, edges), labels).backward()
    optimizer.step()


advance = train
if clock.wants("graph"):
    with torch.cuda.stream(torch.cuda.Stream()):
        train()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        train()
    advance = graph.replay

for _ in clock.steps(120, torch.cuda.synchronize):
    advance()
