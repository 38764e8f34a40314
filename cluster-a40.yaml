# Your own machines with A40s, reached over SSH. docs/cluster.md has what each needs, and the commands.
# Put in their addresses, your user and key, and your bucket in the FACTSUM_ lines.
cluster_name: factsum-a40
auth_mode: token  # `ray up` makes ~/.ray/auth_token if there is none, and every node gets it over SSH

# Every machine stays in the cluster. Each finds its own GPUs, and labels itself ray.io/accelerator-type: A40.
provider:
  type: local
  head_ip: 192.0.2.10
  worker_ips: [192.0.2.11, 192.0.2.12]

auth:
  ssh_user: factsum  # a dedicated user, since `ray stop` ends all of a user's Ray processes
  ssh_private_key: ~/.ssh/factsum  # a dedicated key, since the head gets a copy

file_mounts:
  ~/factsum-ray: .
rsync_exclude: ["**/.git", "**/.venv"]
rsync_filter: [.gitignore]  # which keeps corpus/ and run/ off the nodes

setup_commands:
  # `ray up` sets OMP_NUM_THREADS=1, which would limit every worker to one core.
  - >-
    printf '%s\n'
    'export FACTSUM_RECIPE=politifact'
    'export FACTSUM_DATA=s3://your-bucket/politifact'
    'export FACTSUM_OUT=s3://your-bucket/runs/politifact'
    'export PATH=$HOME/factsum-venv/bin:$PATH'
    'unset OMP_NUM_THREADS' > ~/factsum.env
  - grep -q factsum.env ~/.bashrc || echo 'source ~/factsum.env' >> ~/.bashrc
  - bash ~/factsum-ray/cluster/install.sh
head_setup_commands: []
worker_setup_commands: []

# Ray starts in the checkout, which is where a job without --working-dir runs. Its dashboard stays on loopback.
# Ray's autoscaler v2 counts the head as a worker here, and would leave one machine out.
head_start_ray_commands:
  - source ~/factsum.env && ray stop
  - >-
    ulimit -n 65536; source ~/factsum.env && cd ~/factsum-ray &&
    RAY_enable_autoscaler_v2=0 ray start --head --port=6379 --autoscaling-config=~/ray_bootstrap_config.yaml
    --dashboard-host=127.0.0.1 --disable-usage-stats
worker_start_ray_commands:
  - source ~/factsum.env && ray stop
  - ulimit -n 65536; source ~/factsum.env && ray start --address=$RAY_HEAD_IP:6379
