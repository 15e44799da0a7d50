# For RL Zoo; docs/training.md has the command. A starting point, not tuned.
MoodStabilizer-v0: &shared
  policy: MlpPolicy
  n_timesteps: !!float 3e5
  n_envs: 64
  normalize: true
  n_steps: 32
  batch_size: 512
  n_epochs: 4
  learning_rate: lin_3e-3
  gamma: 0.99
  gae_lambda: 0.8

MoodStabilizerHistory-v0: *shared
DepressionSwitch-v0: *shared
DepressionSwitchHistory-v0: *shared
EscitalopramDose-v0: *shared
EscitalopramDoseHistory-v0: *shared
Circadian-v0: *shared
CircadianHistory-v0: *shared
CircadianHeterogeneous-v0: *shared
CircadianHeterogeneousHistory-v0: *shared
EscitalopramPKPD-v0: *shared
EscitalopramPKPDHistory-v0: *shared
LithiumTDM-v0: *shared
LithiumTDMHistory-v0: *shared
