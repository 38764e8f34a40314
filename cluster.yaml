# A CPU head on AWS, with CPU workers and A100 workers that scale to zero. docs/cluster.md has the commands.
# It needs the stack in cluster/aws.yaml, and your bucket in the FACTSUM_ lines.
cluster_name: factsum  # the head may start and end only machines of this name
max_workers: 8
idle_timeout_minutes: 5
auth_mode: token  # `ray up` makes ~/.ray/auth_token if there is none, and every node gets it over SSH

provider:
  type: aws
  region: us-west-2
  availability_zone: us-west-2a,us-west-2b,us-west-2c
  cache_stopped_nodes: false
  security_group: {GroupName: factsum}  # from the stack. Ray's default group opens SSH to everyone

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 4}  # of 8: the rest are for Ray and the job's driver
    node_config:
      InstanceType: m6i.2xlarge
      IamInstanceProfile: {Name: factsum-head}
      LaunchTemplate: {LaunchTemplateName: factsum, Version: $Latest}  # holds the image and the disk
  cpu:
    min_workers: 0
    max_workers: 4
    resources: {CPU: 16}
    node_config:
      InstanceType: m7a.4xlarge  # computes in bf16
      IamInstanceProfile: {Name: factsum-worker}
      LaunchTemplate: {LaunchTemplateName: factsum, Version: $Latest}
  a100:
    min_workers: 0
    max_workers: 1  # 4 for 32 GPUs
    resources: {CPU: 96, GPU: 8}
    labels: {ray.io/accelerator-type: A100}  # the autoscaler cannot detect it on a machine that is not up
    node_config:
      InstanceType: p4d.24xlarge
      IamInstanceProfile: {Name: factsum-worker}
      LaunchTemplate: {LaunchTemplateName: factsum, Version: $Latest}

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
head_start_ray_commands:
  - source ~/factsum.env && ray stop
  - >-
    ulimit -n 65536; source ~/factsum.env && cd ~/factsum-ray &&
    ray start --head --port=6379 --autoscaling-config=~/ray_bootstrap_config.yaml
    --dashboard-host=127.0.0.1 --disable-usage-stats
worker_start_ray_commands:
  - source ~/factsum.env && ray stop
  - ulimit -n 65536; source ~/factsum.env && ray start --address=$RAY_HEAD_IP:6379
