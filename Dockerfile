FROM python:3.11-slim
ARG GPU=
WORKDIR /src
COPY . .
RUN pip install --no-cache-dir --constraint constraints.txt '.[rocksdb]' \
 && if [ -n "$GPU" ]; then pip uninstall -y onnxruntime && pip install --no-cache-dir 'onnxruntime-gpu[cuda,cudnn]==1.26.0'; fi \
 && useradd --uid 10001 --create-home monitor \
 && install -d -o monitor /data /cache
USER monitor
WORKDIR /data
ENV HEADLINE_MONITOR_DATA_DIR=/data HEADLINE_MONITOR_CACHE_DIR=/cache HF_HOME=/cache/hub
ENTRYPOINT ["headline-monitor"]
