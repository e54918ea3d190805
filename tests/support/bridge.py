"""A stand-in for Micro-Manager's ZMQ server, on a loopback port of its own.

It speaks the protocol of the installed pyjavaz client, with Java's strictness: typed overloads,
vectors that cannot be iterated, flat images, errors that carry a stack trace, and Latin-1 text.
As in PyJavaZ's ZMQServer, each socket has one thread, a constructor can ask for a new socket, and
that socket closes with the last object on it.
"""

import json
import sys
import threading
from itertools import count
from types import SimpleNamespace

import numpy as np
import zmq
from zmq.utils.monitor import recv_monitor_message

_TYPES = {"S": "java.lang.String", "D": "double", "B": "boolean", "I": "int", "L": "long"}
_TYPES["V"] = "mmcorej.DoubleVector"
_CORE = {
    "": """getVersionInfo getLoadedDevices getAvailableConfigGroups getCameraDevice getChannelGroup
        getShutterDevice getFocusDevice getXYStageDevice getAutoFocusDevice getPixelSizeUm getImage
        getImageBitDepth getBytesPerPixel getImageHeight getImageWidth getNumberOfComponents
        getNumberOfCameraChannels isSequenceRunning isContinuousFocusEnabled getAutoShutter
        isContinuousFocusLocked getExposure snapImage getPixelSizeAffine fullFocus
        getAvailablePixelSizeConfigs clearCircularBuffer getRemainingImageCount popNextImage
        stopSequenceAcquisition""",
    "S": """getDeviceType getDeviceName getDeviceLibrary getAvailableConfigs getROI getPosition
        getXPosition getYPosition deviceBusy waitForDevice stop getShutterOpen setCameraDevice
        setShutterDevice setAutoFocusDevice getDevicePropertyNames getCurrentConfig
        getPixelSizeConfigData isStageSequenceable getStageSequenceMaxLength startStageSequence
        stopStageSequence getStateLabels""",
    "SS": "getProperty getConfigData setConfig waitForConfig",
    "SSS": "setProperty",
    "SD": "setPosition",
    "SDD": "setXYPosition",
    "SB": "setShutterOpen",
    "D": "setExposure",
    "B": "setAutoShutter enableContinuousFocus getPixelSizeUm",
    "SV": "loadStageSequence",
    "IDB": "startSequenceAcquisition",
}
_APIS = {
    "mmcorej.CMMCore": _CORE,
    "mmcorej.StrVector": {"": "size", "I": "get"},
    "mmcorej.DoubleVector": {"": "size", "I": "get", "D": "add"},
    "mmcorej.DeviceType": {"": "toString"},
    "mmcorej.Configuration": {"": "size", "L": "getSetting"},
    "mmcorej.PropertySetting": {"": "getDeviceLabel getPropertyName getPropertyValue"},
    "java.awt.Rectangle": {},
    "org.micromanager.Studio": {"": "acquisitions"},
    "org.micromanager.acquisition.AcquisitionManager": {"": "isAcquisitionRunning"},
}
_DEVICE_TYPES = """Unknown Any Camera Shutter State Stage XYStage Serial Generic AutoFocus Core
    ImageProcessor SignalIO Magnifier SLM Hub""".split()
_FIELDS = ("x", "y", "width", "height")


def _method(name, codes=""):
    return {"name": name, "arguments": [_TYPES[code] for code in codes], "return-type": "void"}


class _Vector(list):
    add = list.append


class Bridge:
    """Serves `core` until `die` is called or the `with` block ends.

    Parameters
    ----------
    has_studio
        False for pycromanager's headless Java server, which has a core and no program.

    Attributes
    ----------
    acquiring
        Whether the program says that it runs an acquisition.
    """

    def __init__(self, core, *, version="5.1.0", has_studio=True):
        self.version, self.acquiring = version, False
        self.instances = {"mmcorej.CMMCore": core}
        if has_studio:
            manager = SimpleNamespace(isAcquisitionRunning=lambda: self.acquiring)
            studio = SimpleNamespace(acquisitions=lambda: manager)
            self.instances["org.micromanager.Studio"] = studio
        self.dead = threading.Event()
        self.context = zmq.Context()
        self.servers = [_Server(self)]
        self.port = self.servers[0].port

    @property
    def objects(self):
        """How many objects the clients hold."""
        return sum(len(server.objects) for server in self.servers)

    @property
    def open_ports(self):
        return sum(server.thread.is_alive() for server in self.servers)

    @property
    def clients(self):
        """How many are connected to the first port."""
        return self.servers[0].clients

    def die(self):
        """Answer nothing more, not even a call that is under way."""
        self.dead.set()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.die()
        for server in self.servers:
            server.thread.join()
        self.context.term()


class _Server:
    """One socket, its one thread, and the objects that were handed out on it."""

    def __init__(self, bridge, *, is_extra=False):
        self._bridge, self._is_extra = bridge, is_extra
        self.objects, self.clients = {}, 0
        self._numbers = count(1)
        self._socket = bridge.context.socket(zmq.REP)
        self._monitor = self._socket.get_monitor_socket(zmq.EVENT_ACCEPTED | zmq.EVENT_DISCONNECTED)
        self.port = self._socket.bind_to_random_port("tcp://127.0.0.1")
        self.thread = threading.Thread(target=self._serve, daemon=True)
        self.thread.start()

    def _serve(self):
        while not self._bridge.dead.is_set():
            while self._monitor.poll(0):
                event = recv_monitor_message(self._monitor)["event"]
                self.clients += 1 if event == zmq.EVENT_ACCEPTED else -1
            if self._socket.poll(20):
                self._reply(json.loads(self._socket.recv_multipart()[0].decode("iso-8859-1")))
                if self._is_extra and not self.objects:
                    break
        self._socket.disable_monitor()
        self._monitor.close(linger=0)
        self._socket.close(linger=1000)

    def _reply(self, request):
        try:
            reply = self._answer(request)
        except (RuntimeError, ValueError) as error:
            stack = "\nmmcorej.MMCoreJJNI.CMMCore_call(Native Method)\nmmcorej.CMMCore.c(C:1)"
            reply = {"type": "exception", "value": f"java.lang.Exception: {error}{stack}"}
        pixels = reply.pop("pixels", None)
        more = [] if pixels is None else [(7).to_bytes(4, sys.byteorder), pixels]
        text = json.dumps(reply, ensure_ascii=False).encode("iso-8859-1", "replace")
        if not self._bridge.dead.is_set():
            self._socket.send_multipart([text, *more])

    def _answer(self, request):
        bridge, java_class = self._bridge, request.get("classpath")
        match request["command"]:
            case "connect":
                return {"type": "none", "version": bridge.version}
            case "get-constructors":
                if java_class not in (*bridge.instances, _TYPES["V"]):
                    raise RuntimeError(f"Class not found on any classloaders: {java_class}")
                return {"type": "none", "api": [_method(java_class)]}
            case "constructor" if java_class == _TYPES["V"]:
                return self._object(java_class, _Vector())
            case "constructor":
                server = self
                if request.get("new-port"):
                    bridge.servers.append(server := _Server(bridge, is_extra=True))
                return server._object(java_class, bridge.instances[java_class])
            case "destructor":
                del self.objects[request["hash-code"]]
                return {"type": "none"}
            case "get-field":
                return self._value("", getattr(self.objects[request["hash-code"]], request["name"]))
        method = getattr(self.objects[request["hash-code"]], request["name"])
        arguments = [
            self.objects[one["hash-code"]] if isinstance(one, dict) else one
            for one in request["arguments"]
        ]
        return self._value(request["name"], method(*arguments))

    def _value(self, name, value):
        if name == "getDeviceType":
            kind = SimpleNamespace(toString=lambda: f"{_DEVICE_TYPES[value]}Device")
            return self._object("mmcorej.DeviceType", kind)
        if name == "acquisitions":
            return self._object("org.micromanager.acquisition.AcquisitionManager", value)
        if name == "getROI":
            box = SimpleNamespace(**dict(zip(_FIELDS, value, strict=True)))
            return self._object("java.awt.Rectangle", box, _FIELDS)
        if name in ("getConfigData", "getPixelSizeConfigData", "getSetting"):
            kind = "PropertySetting" if name == "getSetting" else "Configuration"
            return self._object(f"mmcorej.{kind}", value)
        if isinstance(value, tuple):
            vector = SimpleNamespace(size=value.__len__, get=value.__getitem__)
            kind = "Double" if name == "getPixelSizeAffine" else "Str"
            return self._object(f"mmcorej.{kind}Vector", vector)
        if isinstance(value, np.ndarray):
            kind = {1: "byte", 2: "short", 4: "float"}[value.itemsize]
            return {"type": f"{kind}-array", "value": "@7", "pixels": value.tobytes()}
        if value is None:
            return {"type": "null"}
        return {"type": "string" if isinstance(value, str) else "primitive", "value": value}

    def _object(self, java_class, value, fields=()):
        self.objects[number := str(next(self._numbers))] = value
        api = _APIS[java_class]
        return {
            "type": "unserialized-object",
            "class": java_class,
            "hash-code": number,
            "port": self.port,
            "interfaces": [java_class],
            "fields": list(fields),
            "api": [_method(name, codes) for codes in api for name in api[codes].split()],
        }
