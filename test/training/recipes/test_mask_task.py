import torch

from uav_mod.training.recipes.mask_task import turned


def test_turning_a_batch_turns_its_vectors_too():
    flow, tiles = torch.zeros(1, 3, 2, 4, 4), torch.zeros(1, 4, 4, 4, dtype=torch.uint8)
    flow[0, :, :, 0, 1], tiles[0, :, 0, 1] = torch.tensor([1.0, 2.0]), 9
    batch = turned({"flows": flow, "tiles": tiles, "geometry": torch.tensor([[1.0, 2, 3, 4]])}, True, False, True)
    assert batch["tiles"][0, 0, 2, 0] == 9
    assert batch["flows"][0, 0, :, 2, 0].tolist() == [2, -1]
    assert batch["geometry"].tolist() == [[2, -1, 4, -3]]
