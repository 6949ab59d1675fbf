# The search space of Tsakalidis and Liakata for the autoencoder model.
defaults:
  - /search
  - override /model: autoencoder
  - _self_

hydra:
  sweeper:
    params:
      model.e1: choice(128, 256, 512)
      model.e2: choice(32, 64)
      model.d1: choice(32, 64)
      model.d2: choice(128, 256, 512)
      model.dropout_e1: choice(0.1, 0.25, 0.5)
      model.dropout_e2: choice(0.1, 0.25, 0.5)
      model.dropout_d1: choice(0.1, 0.25, 0.5)
      model.dropout_d2: choice(0.1, 0.25, 0.5)
      model.batch_size: choice(32, 64, 128, 256, 512, 1024)
      model.epochs: choice(10, 20, 30, 40, 50)
