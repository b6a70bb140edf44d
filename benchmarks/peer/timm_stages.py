"""timm's own ResNet-18 on one image: python timm_stages.py WEIGHTS IMAGE.npy OUT.npz"""

import sys

import numpy as np
import timm
import torch

weights, image, out = sys.argv[1:]
model = timm.create_model("resnet18.a1_in1k", checkpoint_path=weights).eval()
mean, std = (torch.tensor(model.pretrained_cfg[key])[:, None, None] for key in ("mean", "std"))
# pitwatch's stem pads with black, where timm's pads with the mean colour.
padded = torch.nn.functional.pad(torch.from_numpy(np.load(image)), [3] * 4)
model.conv1.padding = (0, 0)
with torch.no_grad():
    stages = model.forward_intermediates((padded - mean) / std, intermediates_only=True)
    last = model.layer4[0]
    down32 = last.act1(last.bn1(last.conv1(stages[3])))[:, :256]
np.savez(out, stem=stages[0], stage4=stages[1], stage8=stages[2], stage16=stages[3], down32=down32)
