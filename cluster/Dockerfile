# The image for rayjob.yaml. In the checkout: docker build -f cluster/Dockerfile -t IMAGE .
# Not the slim image: Triton compiles with gcc, and KubeRay's probes use wget. Torch's wheel brings CUDA.
FROM python:3.11.18-bookworm
WORKDIR /app
COPY pyproject.toml constraints.txt README.md LICENSE NOTICE ./
COPY factsum_ray factsum_ray
COPY jobs jobs
RUN pip install --no-cache-dir --constraint constraints.txt . && useradd --create-home --uid 1000 ray
USER 1000
