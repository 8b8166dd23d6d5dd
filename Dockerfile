FROM python:3.13-slim

# LightGBM needs OpenMP.
RUN apt-get update \
    && apt-get install -y --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml constraints.txt README.md /source/
COPY src /source/src
RUN pip install --no-cache-dir --constraint /source/constraints.txt "/source[postgres]" \
    && useradd --create-home --uid 1000 shelfwise \
    && install --directory --owner shelfwise /data

USER shelfwise
WORKDIR /data
VOLUME /data
# Compiled kernels outlast the container.
ENV NUMBA_CACHE_DIR=/data/kernels

EXPOSE 8000
HEALTHCHECK --interval=5s --start-period=180s \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/readyz', timeout=3)"]
ENTRYPOINT ["shelfwise"]
CMD ["serve", "shop", "--host", "0.0.0.0"]
