"""J3D animations: of joints (BCK), texture matrices (BTK), colours (BRK, BPK) and textures (BTP)."""
